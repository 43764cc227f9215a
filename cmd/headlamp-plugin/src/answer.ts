// Gathers what the operator has published about one object. It finds no cause of its own.
import {
  AdmissionReport,
  Diagnosis,
  Forecast,
  isTrue,
  Job,
  KubeEvent,
  ObjectReference,
  Workload,
} from './api';
import { oldestMissed } from './away';
import { isJobKind, isKind } from './kinds';
import {
  findExample,
  findJob,
  findWorkload,
  fitsStage,
  isSameJob,
  readEvent,
  Verdict,
  verdictFor,
} from './lookup';
import { events, Failure, Get, list, Listed, readReport } from './read';
import {
  isQueued,
  isResumed,
  isSuspended,
  namesOf,
  ownerOf,
  readWorkloads,
  referenceTo,
} from './workloads';

/** Wait is one published cause. A job with several Workloads can have more than one. */
export interface Wait {
  verdict: Verdict;
  /** The job as its owner knows it, which may be the parent of the object that was asked about. */
  job: ObjectReference;
  source: 'AdmissionReport' | 'Event';
  /** When the operator wrote it. */
  time?: string;
  preemption?: string;
  forecast?: Forecast;
  noForecast?: string;
}

export interface Answer {
  waits: Wait[];
  /** What the objects themselves show. Unknown is for one that neither is seen to wait nor has a Workload. */
  state: 'Pending' | 'Admitted' | 'Finished' | 'Unknown';
  /** The time of a change to the job that the report should show, and does not. */
  unreportedSince?: string;
  failures: Failure[];
}

function hasEnded(job: Job): boolean {
  const ends = ['Complete', 'Completed', 'Succeeded', 'Failed', 'Finished'];
  return ends.some(end => job.status?.phase === end || isTrue(job, end));
}

/** mayWait keeps the plugin from asking about objects that have nothing to do with Kueue. */
export function mayWait(job: Job): boolean {
  // The controller of another kind may fail a job that it refuses, and the operator explains that.
  const over = isKind(job, 'Job', 'Pod', 'Workload') && hasEnded(job);
  return Boolean(job.metadata.namespace) && !over && (isQueued(job) || isSuspended(job));
}

function stateOf(page: Job, live: Workload[]): Answer['state'] {
  if (live.length > 0) {
    return live.every(workload => isTrue(workload, 'Admitted')) ? 'Admitted' : 'Pending';
  }
  if (hasEnded(page)) {
    return 'Finished';
  }
  return isSuspended(page) && !isKind(page, 'CronJob') ? 'Pending' : 'Unknown';
}

/** Match is a job's group in a report. */
interface Match {
  diagnosis: Diagnosis;
  job: ObjectReference;
  workload?: Workload;
}

/** jobOf names a Workload's job. Kueue records a Deployment's Pod, so only the page can tell of the Deployment. */
function jobOf(page: Job, workload: Workload): ObjectReference {
  const [name] = namesOf(page);
  return name && isKind(name, 'Deployment') ? name : ownerOf(workload) ?? name;
}

function waitsForKueue(stage?: string): boolean {
  return stage === 'Queue' || stage === 'Quota' || stage === 'Checks';
}

function matchesIn(report: AdmissionReport, page: Job, live?: Workload[]): Match[] {
  const matches: Match[] = [];
  for (const workload of live ?? []) {
    const diagnosis = findWorkload(report, workload);
    if (diagnosis && fitsStage(workload, diagnosis.stage)) {
      matches.push({ diagnosis, job: jobOf(page, workload), workload });
    }
  }
  for (const job of namesOf(page)) {
    // Some replicas of a job can lack a Workload while others have one.
    const lacksWorkload =
      isKind(page, 'Deployment', 'LeaderWorkerSet') ||
      !live?.some(workload => isSameJob(jobOf(page, workload), job));
    const diagnosis =
      lacksWorkload && (findJob(report, job) ?? (!live && findExample(report, job)));
    if (diagnosis && !(isResumed(page) && waitsForKueue(diagnosis.stage))) {
      matches.push({ diagnosis, job });
    }
  }
  return matches;
}

/** waitsIn keeps the report's order, which has the most urgent first, and gives each group once. */
function waitsIn(report: AdmissionReport, matches: Match[]): Wait[] {
  const { diagnoses = [], forecasts = [], lastUpdateTime } = report.status ?? {};
  return diagnoses.flatMap(diagnosis => {
    const match = matches.find(match => match.diagnosis === diagnosis);
    if (!match) {
      return [];
    }
    const { job, workload } = match;
    const forecast = forecasts.find(forecast => forecast.workload === workload?.metadata.name);
    return {
      verdict: verdictFor(diagnosis, workload ? [job, referenceTo(workload)] : [job]),
      job,
      source: 'AdmissionReport',
      time: lastUpdateTime,
      preemption: diagnosis.preempted?.find(other => isSameJob(other.job, job))?.message,
      forecast,
      // Without its Workload, the job may be one of those in the group that have a forecast.
      noForecast: workload && !forecast ? diagnosis.noForecast : undefined,
    };
  });
}

/** fromEvents takes the job's live Workloads, which are undefined if the user may not read them. */
async function fromEvents(get: Get, page: Job, live?: Workload[]): Promise<Listed<Wait>> {
  const workload = live?.find(workload => !isTrue(workload, 'Admitted'));
  const { uid, namespace } = (workload ?? page).metadata;
  const { items, failure } = await list<KubeEvent>(get, events, namespace, {
    fieldSelector: `involvedObject.uid=${uid},reportingComponent=kueuestack.io/diagnoser`,
  });
  const last = items
    .flatMap(event => readEvent(event) ?? [])
    .sort((a, b) => a.time.localeCompare(b.time))
    .at(-1);
  const stage = last?.verdict.stage;
  const current = workload ? fitsStage(workload, stage) : !live || stage === 'Submission';
  if (!last || !current) {
    return { items: [], failure };
  }
  const job = workload ? jobOf(page, workload) : referenceTo(page);
  return { items: [{ ...last, job, source: 'Event' }] };
}

export async function readAnswer(get: Get, page: Job): Promise<Answer> {
  const [reports, workloads] = await Promise.all([
    readReport(get, page.metadata.namespace ?? ''),
    readWorkloads(get, page),
  ]);
  const report = reports.items.at(0);
  const live = workloads.items
    .filter(workload => !isTrue(workload, 'Finished'))
    .sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp));
  const seen = workloads.failure ? undefined : live;
  const matches = report && matchesIn(report, page, seen);
  const answer: Answer = {
    state: stateOf(page, live),
    waits: matches ? waitsIn(report, matches) : [],
    failures: [reports.failure, workloads.failure].filter(failure => !!failure),
  };
  const unexplained = answer.state === 'Pending' && answer.waits.length === 0;
  if (answer.failures.length === 0) {
    const unseen = unexplained && live.length === 0 && !report?.status?.omittedDiagnoses;
    answer.unreportedSince = unseen ? page.metadata.creationTimestamp : oldestMissed(live, report);
  }
  // Nothing withdraws an Event, so one is used only for a job that is seen to wait.
  if (unexplained && reports.failure?.why !== 'NotInstalled') {
    const { items, failure } = await fromEvents(get, page, seen);
    answer.waits = items;
    // A user who may read the report has no need of the right on Events.
    if (failure?.why === 'Forbidden' && answer.failures.length > 0) {
      answer.failures.push(failure);
    }
  }
  return answer;
}

/** concernsKueue is false for an object that only shares a job's labels, or that its owner has suspended. */
export function concernsKueue(page: Job, answer: Answer): boolean {
  return (
    answer.waits.length > 0 || (answer.state !== 'Finished' && isJobKind(page) && isQueued(page))
  );
}
