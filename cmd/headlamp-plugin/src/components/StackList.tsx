import { K8s } from '@kinvolk/headlamp-plugin/lib';
import {
  Link,
  Loader,
  SectionBox,
  SimpleTable,
  StatusLabel,
} from '@kinvolk/headlamp-plugin/lib/CommonComponents';
import { conditionOf, KueueStack } from '../api';
import { readStacks } from '../read';
import { printable } from '../shell';
import { usePolled } from '../usePolled';
import { FailureNotice } from './Notice';
import { OperatorAway } from './OperatorAway';

export const stackRoute = 'KueueStack';

/** Readiness does not pass the status of an older spec off as that of the current one. */
export function Readiness({ stack }: { stack: KueueStack }) {
  const ready = conditionOf(stack, 'Ready');
  if (!ready || stack.status?.observedGeneration !== stack.metadata.generation) {
    return <StatusLabel status="warning">Not yet seen by the operator</StatusLabel>;
  }
  if (ready.status === 'True') {
    return <StatusLabel status="success">Ready</StatusLabel>;
  }
  return (
    <StatusLabel status={conditionOf(stack, 'Stalled') ? 'error' : 'warning'}>
      Not ready: {ready.reason}
    </StatusLabel>
  );
}

function column(label: string, getter: (stack: KueueStack) => unknown) {
  return { label, getter };
}

export function StackList() {
  const cluster = K8s.useCluster() ?? '';
  const stacks = usePolled(cluster, 'stacks', readStacks);
  const columns = [
    column('Name', ({ metadata: { name } }) => (
      <Link routeName={stackRoute} params={{ name }}>
        {name}
      </Link>
    )),
    column('Status', stack => <Readiness stack={stack} />),
    column('Kueue', ({ status }) => printable(status?.kueueVersion ?? '')),
    column('Pending', ({ status }) => status?.workloads?.pending),
    column('Blocked', ({ status }) => status?.workloads?.blocked),
    column('Admitted', ({ status }) => status?.workloads?.admitted),
    column('Top reason', ({ status }) => status?.diagnoses?.[0]?.reason),
  ];
  return (
    <SectionBox title="KueueStacks" headerProps={{ headerStyle: 'main' }}>
      <OperatorAway cluster={cluster} />
      {!stacks ? (
        <Loader title="Loading KueueStacks" />
      ) : stacks.failure ? (
        <FailureNotice failure={stacks.failure} />
      ) : (
        <SimpleTable
          columns={columns}
          data={stacks.items}
          emptyMessage="This cluster has no KueueStack."
        />
      )}
    </SectionBox>
  );
}
