import { groupOf, ObjectReference } from './api';

/** The kinds of job that the operator knows, and Kueue's Workload, by API group. */
export const jobKinds: Record<string, string[]> = {
  '': ['Pod'],
  apps: ['Deployment', 'StatefulSet'],
  batch: ['Job', 'CronJob'],
  'jobset.x-k8s.io': ['JobSet'],
  'kubeflow.org': ['MPIJob', 'JAXJob', 'PaddleJob', 'PyTorchJob', 'TFJob', 'XGBoostJob'],
  'kueue.x-k8s.io': ['Workload'],
  'leaderworkerset.x-k8s.io': ['LeaderWorkerSet'],
  'ray.io': ['RayJob', 'RayCluster', 'RayService'],
  'sparkoperator.k8s.io': ['SparkApplication'],
  'trainer.kubeflow.org': ['TrainJob'],
  'workload.codeflare.dev': ['AppWrapper'],
};

type Typed = Pick<ObjectReference, 'apiVersion' | 'kind'>;

export function isJobKind({ apiVersion, kind }: Typed): boolean {
  const group = groupOf(apiVersion);
  return Object.hasOwn(jobKinds, group) && jobKinds[group].includes(kind);
}

/** isKind is true of one of jobKinds, and not of another group's kind of the same name. */
export function isKind(object: Typed, ...kinds: string[]): boolean {
  return kinds.includes(object.kind) && isJobKind(object);
}

export function isCustom({ apiVersion }: Typed): boolean {
  return groupOf(apiVersion).includes('.');
}

/** routeOf returns Headlamp's page for a job. Anyone can write an owner reference, so other kinds get no link. */
export function routeOf(job: ObjectReference) {
  const { kind, namespace, name } = job;
  if (!isJobKind(job) || !namespace || !/^[a-z0-9][a-z0-9.-]*$/.test(name)) {
    return undefined;
  }
  if (!isCustom(job)) {
    return { routeName: kind, params: { namespace, name } };
  }
  const crd = `${kind.toLowerCase()}s.${groupOf(job.apiVersion)}`;
  return { routeName: 'customresource', params: { crd, namespace, crName: name } };
}
