import { Dialog, SectionBox } from '@kinvolk/headlamp-plugin/lib/CommonComponents';
import { Button, DialogContent, Typography } from '@mui/material';
import { useState } from 'react';
import { Answer, concernsKueue, readAnswer, Wait } from '../answer';
import { Job } from '../api';
import { isSameJob } from '../lookup';
import { printable } from '../shell';
import { usePolled } from '../usePolled';
import { referenceTo } from '../workloads';
import { Cause } from './Cause';
import { forecastRows, formatTime } from './forecastRows';
import { JobLinks } from './JobLinks';
import { FailureNotice } from './Notice';
import { OperatorAway } from './OperatorAway';

function WaitDetails({ cluster, page, wait }: { cluster: string; page: Job; wait: Wait }) {
  const { verdict, job, source, time, preemption = '', forecast, noForecast = '' } = wait;
  const jobs = [{ ...job, namespace: page.metadata.namespace }];
  return (
    <Cause
      verdict={verdict}
      rows={[
        ...forecastRows('Expected start', cluster, forecast),
        { name: 'No forecast', value: printable(noForecast), hide: !noForecast },
        { name: 'Preemption', value: printable(preemption), hide: !preemption },
        {
          name: 'Job',
          value: <JobLinks cluster={cluster} jobs={jobs} />,
          hide: isSameJob(job, referenceTo(page)),
        },
        {
          name: 'Source',
          value: `The operator's ${source}${time ? ', written ' + formatTime(time) : ''}`,
        },
      ]}
    />
  );
}

function withoutCause({ state, failures }: Answer): string | undefined {
  if (state === 'Admitted') {
    return 'It does not wait for Kueue, which has admitted it. If its pods do not start, the operator reports why, by default after two minutes.';
  }
  if (failures.length > 0) {
    return undefined;
  }
  return state === 'Pending'
    ? 'It waits, but the operator has published nothing about it yet.'
    : 'The operator reports no wait for it.';
}

const title = 'Why is it waiting?';

interface Props {
  cluster: string;
  job: Job;
}

/** useAnswer is undefined while there is nothing to show. */
function useAnswer({ cluster, job }: Props): Answer | undefined {
  const answer = usePolled(cluster, job.metadata.uid, get => readAnswer(get, job));
  return answer && concernsKueue(job, answer) ? answer : undefined;
}

function AnswerBody({ cluster, job, answer }: Props & { answer: Answer }) {
  const { waits, failures, unreportedSince } = answer;
  const note = waits.length === 0 && withoutCause(answer);
  return (
    <>
      {note && <Typography mb={2}>{note}</Typography>}
      <OperatorAway
        cluster={cluster}
        namespace={job.metadata.namespace}
        unreportedSince={unreportedSince}
      />
      {failures.map(failure => (
        <FailureNotice key={failure.what} failure={failure} />
      ))}
      {waits.map((wait, i) => (
        <WaitDetails key={i} cluster={cluster} page={job} wait={wait} />
      ))}
    </>
  );
}

export function WaitSection(props: Props) {
  const answer = useAnswer(props);
  return answer ? (
    <SectionBox title={title}>
      <AnswerBody {...props} answer={answer} />
    </SectionBox>
  ) : null;
}

/** WaitButton gives the same answer in a dialog. */
export function WaitButton(props: Props) {
  const answer = useAnswer(props);
  const [open, setOpen] = useState(false);
  return answer ? (
    <>
      <Button variant="contained" size="small" sx={{ mx: 1 }} onClick={() => setOpen(true)}>
        {title}
      </Button>
      <Dialog title={title} open={open} onClose={() => setOpen(false)} maxWidth="md">
        {/* A link to a job opens a panel, which the dialog would cover. */}
        <DialogContent onClick={({ target }) => setOpen(!(target as Element).closest('a'))}>
          <AnswerBody {...props} answer={answer} />
        </DialogContent>
      </Dialog>
    </>
  ) : null;
}
