import { readSigns } from '../away';
import { usePolled } from '../usePolled';
import { formatTime } from './forecastRows';
import { Notice } from './Notice';

/** patience is much longer than a running operator takes to renew its Lease, or to report on a job. */
export const patience = 60_000;

/** OperatorAway is also given the change to the page's own job that the operator has missed, if there is one. */
export function OperatorAway(props: {
  cluster: string;
  namespace?: string;
  unreportedSince?: string;
}) {
  const { cluster, namespace = '' } = props;
  // Signs are judged by when they were read, since a browser slows the timers of a hidden tab.
  const signs = usePolled(
    cluster,
    namespace,
    async get => ({ at: Date.now(), ...(await readSigns(get, namespace)) }),
    patience / 4
  );
  const overdue = (time?: string): time is string =>
    Boolean(signs && time && signs.at - Date.parse(time) > patience);

  const lastSeen = signs?.lastSeen;
  if (overdue(lastSeen)) {
    return (
      <Notice severity="warning">
        The KueueStack operator has not run since {formatTime(lastSeen)}. What it published before
        then may be out of date.
      </Notice>
    );
  }
  const missed = [props.unreportedSince, signs?.unreportedSince].find(overdue);
  return missed ? (
    <Notice severity="warning">
      The KueueStack operator has yet to report on a change of {formatTime(missed)}, so it may not
      be running, and what it published may be out of date.
    </Notice>
  ) : null;
}
