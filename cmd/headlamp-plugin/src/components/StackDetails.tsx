import { K8s } from '@kinvolk/headlamp-plugin/lib';
import {
  DateLabel,
  Loader,
  NameValueTable,
  SectionBox,
  SimpleTable,
} from '@kinvolk/headlamp-plugin/lib/CommonComponents';
import { Typography } from '@mui/material';
import { useParams } from 'react-router-dom';
import { conditionOf, Diagnosis, KueueStack } from '../api';
import { verdictOf } from '../lookup';
import { readStacks } from '../read';
import { printable } from '../shell';
import { usePolled } from '../usePolled';
import { Cause } from './Cause';
import { forecastRows } from './forecastRows';
import { describe, JobLinks } from './JobLinks';
import { FailureNotice, Notice } from './Notice';
import { OperatorAway } from './OperatorAway';
import { Readiness } from './StackList';

function Omitted({ count, what }: { count?: number; what: string }) {
  return count ? (
    <Typography my={1}>
      {what} that did not fit in the status: {count}.
    </Typography>
  ) : null;
}

/** TextSection is a table whose last column is the widest. It is left out if it has no rows. */
function TextSection(props: { title: string; labels: string[]; rows: string[][]; more?: number }) {
  const { title, labels, rows, more } = props;
  const columns = labels.map((label, i) => ({
    label,
    getter: (row: string[]) => printable(row[i]),
    gridTemplate: i === labels.length - 1 ? 'minmax(20rem, 1fr)' : 'max-content',
  }));
  return rows.length === 0 ? null : (
    <SectionBox title={title}>
      <SimpleTable columns={columns} data={rows} />
      <Omitted count={more} what="Entries" />
    </SectionBox>
  );
}

function Group({ cluster, diagnosis }: { cluster: string; diagnosis: Diagnosis }) {
  const { count, examples = [], waitingSince } = diagnosis;
  const jobs = <JobLinks cluster={cluster} jobs={examples} others={count - examples.length} />;
  return (
    <Cause
      verdict={verdictOf(diagnosis)}
      rows={[
        { name: 'Jobs', value: jobs },
        ...forecastRows('Next start', cluster, diagnosis.forecast),
        {
          name: 'Longest wait',
          value: waitingSince && <DateLabel date={waitingSince} />,
          hide: !waitingSince,
        },
      ]}
    />
  );
}

function Stack({ cluster, stack }: { cluster: string; stack: KueueStack }) {
  const status = stack.status ?? {};
  const { workloads, diagnoses = [], findings = [], retiring = [], conditions = [] } = status;
  const ready = conditionOf(stack, 'Ready');
  const jobs = workloads
    ? `${workloads.pending} pending, ${workloads.blocked} blocked, ${workloads.admitted} admitted`
    : 'The operator has not counted them.';
  return (
    <>
      <SectionBox>
        <NameValueTable
          rows={[
            { name: 'Status', value: <Readiness stack={stack} /> },
            {
              name: 'Cause',
              value: printable(ready?.message ?? ''),
              hide: !ready || ready.status === 'True',
            },
            {
              name: 'Kueue',
              value: printable(status.kueueVersion ?? ''),
              hide: !status.kueueVersion,
            },
            { name: 'Jobs', value: jobs },
          ]}
        />
      </SectionBox>
      {workloads && (
        <SectionBox title="Why jobs wait">
          {diagnoses.map((diagnosis, i) => (
            <Group key={i} cluster={cluster} diagnosis={diagnosis} />
          ))}
          {diagnoses.length === 0 && <Typography>The operator reports no waiting job.</Typography>}
          <Omitted count={status.omittedDiagnoses} what="Groups of jobs" />
        </SectionBox>
      )}
      <TextSection
        title="Findings"
        labels={['Reason', 'Object', 'What to know']}
        rows={findings.map(({ reason, object, message, cure }) => [
          reason,
          object ? describe(object) : '',
          cure ? `${message}. Cure: ${cure}` : message,
        ])}
        more={status.omittedFindings}
      />
      <TextSection
        title="Retiring"
        labels={['Object', 'Still in use']}
        rows={retiring.map(object => [describe(object), object.message ?? ''])}
        more={status.omittedRetiring}
      />
      <TextSection
        title="Conditions"
        labels={['Type', 'Status', 'Reason', 'Message']}
        rows={conditions.map(c => [c.type, c.status, c.reason ?? '', c.message ?? ''])}
      />
    </>
  );
}

export function StackDetails() {
  const { name } = useParams<{ name: string }>();
  const cluster = K8s.useCluster() ?? '';
  const found = usePolled(cluster, name, get => readStacks(get, name));
  const stack = found?.items[0];
  return (
    <>
      <SectionBox
        title={`KueueStack: ${printable(name)}`}
        headerProps={{ headerStyle: 'main' }}
        backLink
      >
        <OperatorAway cluster={cluster} />
        {!found && <Loader title="Loading the KueueStack" />}
        {found?.failure && <FailureNotice failure={found.failure} />}
        {found && !found.failure && !stack && (
          <Notice severity="info">This cluster has no KueueStack of that name.</Notice>
        )}
      </SectionBox>
      {stack && <Stack cluster={cluster} stack={stack} />}
    </>
  );
}
