import { Link } from '@kinvolk/headlamp-plugin/lib/CommonComponents';
import { Fragment } from 'react';
import { ObjectReference } from '../api';
import { routeOf } from '../kinds';
import { printable } from '../shell';

export function describe({ kind, namespace, name }: ObjectReference): string {
  return printable(`${kind} ${namespace ? namespace + '/' : ''}${name}`);
}

/** JobLinks names some jobs, and counts the others. */
export function JobLinks(props: { cluster: string; jobs: ObjectReference[]; others?: number }) {
  const { cluster, jobs, others = 0 } = props;
  return (
    <span>
      {jobs.map((job, i) => {
        const route = routeOf(job);
        return (
          <Fragment key={i}>
            {i > 0 && ', '}
            {route ? (
              <Link {...route} activeCluster={cluster}>
                {describe(job)}
              </Link>
            ) : (
              describe(job)
            )}
          </Fragment>
        );
      })}
      {others > 0 &&
        (jobs.length > 0 ? ` and ${others} more` : `${others} ${others === 1 ? 'job' : 'jobs'}`)}
    </span>
  );
}
