// Which Workloads stand for an object, by the labels and annotations that Kueue writes.
import { Job, LabelSelector, Marks, ObjectReference, OwnerReference, Workload } from './api';
import { isKind } from './kinds';
import { Get, list, Listed, named, pods, workloads } from './read';

const kueue = 'kueue.x-k8s.io/';
/** maxReplicas bounds the Pods of a Deployment, and the Jobs of a CronJob, that one request names. */
const maxReplicas = 50;

function marksOf(job: Job): Marks[] {
  return [job.metadata, job.spec?.template?.metadata ?? {}, job.spec?.jobTemplate?.metadata ?? {}];
}

function mark(marks: Marks, name: string): string | undefined {
  return marks.labels?.[kueue + name] || marks.annotations?.[kueue + name];
}

/** isQueued says that the object names a queue, or that Kueue has written on it. */
export function isQueued(job: Job): boolean {
  const names = ['queue-name', 'managed', 'podset', 'workload'];
  return isKind(job, 'Workload') || marksOf(job).some(marks => names.some(n => mark(marks, n)));
}

export function isSuspended({ spec }: Job): boolean {
  const gated = spec?.schedulingGates?.some(gate => gate.name === kueue + 'admission');
  return Boolean(spec?.suspend || spec?.runPolicy?.suspend || gated);
}

/** isResumed says that Kueue has let the job start. An elastic job can go on to wait for more. */
export function isResumed(job: Job): boolean {
  return (
    job.spec?.suspend === false && !isKind(job, 'CronJob') && !mark(job.metadata, 'elastic-job')
  );
}

function controllerOf(object: Pick<Job, 'metadata'>): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find(owner => owner.controller);
}

export function referenceTo({ apiVersion, kind, metadata }: Job | Workload): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

function activeJobs(job: Job): OwnerReference[] {
  const active = job.status?.active;
  return Array.isArray(active) ? active.slice(0, maxReplicas) : [];
}

/** ownerOf names the job of a Workload. That of a StatefulSet or LeaderWorkerSet is owned by its Pods too. */
export function ownerOf(workload: Workload): ObjectReference | undefined {
  const owners = workload.metadata.ownerReferences;
  return controllerOf(workload) ?? owners?.find(owner => owner.kind !== 'Pod');
}

/** namesOf returns what the operator may call the job that an object is, or is a part of. */
export function namesOf(job: Job): ObjectReference[] {
  if (isKind(job, 'CronJob')) {
    return activeJobs(job);
  }
  const controller = controllerOf(job);
  const hash = job.metadata.labels?.['pod-template-hash'];
  if (controller?.kind === 'ReplicaSet' && hash && controller.name.endsWith('-' + hash)) {
    const name = controller.name.slice(0, -hash.length - 1);
    return [{ apiVersion: 'apps/v1', kind: 'Deployment', name }];
  }
  const group = isKind(job, 'Pod') && mark(job.metadata, 'pod-group-name');
  const self = group ? { kind: 'PodGroup', name: group } : referenceTo(job);
  return controller ? [self, controller] : [self];
}

function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values }) =>
      operator === 'In' || operator === 'NotIn'
        ? `${key} ${operator.toLowerCase()} (${values?.join(',')})`
        : `${operator === 'Exists' ? '' : '!'}${key}`
    ),
  ].join(',');
}

/** readWorkloads never lists a whole namespace, which can hold thousands. */
export async function readWorkloads(get: Get, job: Job): Promise<Listed<Workload>> {
  const { namespace } = job.metadata;
  const byJobs = async (uids: string[]) =>
    uids.length === 0
      ? { items: [] }
      : list<Workload>(get, workloads, namespace, {
          labelSelector: `${kueue}job-uid in (${uids.join(',')})`,
        });

  if (isKind(job, 'Workload')) {
    return { items: [job as Workload] };
  }
  if (isKind(job, 'CronJob')) {
    return byJobs(activeJobs(job).map(active => active.uid));
  }
  if (isKind(job, 'Deployment')) {
    const pending = await list<Job>(get, pods, namespace, {
      labelSelector: selectorText(job.spec?.selector ?? {}),
      fieldSelector: 'status.phase=Pending',
      limit: String(maxReplicas),
    });
    return pending.failure
      ? { items: [], failure: pending.failure }
      : byJobs(pending.items.map(pod => pod.metadata.uid));
  }
  const name =
    mark(job.metadata, 'prebuilt-workload-name') ||
    mark(job.metadata, 'pod-group-name') ||
    mark(job.metadata, 'workload');
  if (name) {
    return list(get, workloads, namespace, named(name));
  }
  const controller = controllerOf(job);
  const found = await byJobs([job.metadata.uid, ...(controller ? [controller.uid] : [])]);
  // The job that Kueue queues may be further up, as a TrainJob is from its Jobs.
  const above = controller && mark(job.spec?.template?.metadata ?? {}, 'workload');
  return above && found.items.length === 0 ? list(get, workloads, namespace, named(above)) : found;
}
