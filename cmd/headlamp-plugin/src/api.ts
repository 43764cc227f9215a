// The fields that the plugin reads. Those of kueuestack.io are declared in api/v1alpha1.

export interface ObjectReference {
  apiVersion?: string;
  kind: string;
  namespace?: string;
  name: string;
}

export interface Marks {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface OwnerReference extends ObjectReference {
  uid: string;
  controller?: boolean;
}

export interface Metadata extends Marks {
  name: string;
  namespace?: string;
  uid: string;
  creationTimestamp: string;
  generation?: number;
  ownerReferences?: OwnerReference[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** An object of any kind whose page is open. Each kind has only some of these fields. */
export interface Job {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec?: {
    suspend?: boolean;
    runPolicy?: { suspend?: boolean };
    schedulingGates?: { name: string }[];
    selector?: LabelSelector;
    template?: { metadata?: Marks };
    jobTemplate?: { metadata?: Marks };
  };
  status?: {
    phase?: string;
    conditions?: Condition[];
    /** A CronJob lists its Jobs here, and a Job counts its Pods. */
    active?: OwnerReference[] | number;
  };
}

export interface Workload {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec?: { queueName?: string };
  status?: { admission?: { clusterQueue: string }; conditions?: Condition[] };
}

export interface KubeEvent {
  metadata: Metadata;
  reason: string;
  message?: string;
  lastTimestamp?: string | null;
}

export interface Lease {
  spec?: { renewTime?: string };
}

export interface Patch {
  target: ObjectReference;
  type: string;
  body: string;
}

export interface Fix {
  actor: string;
  summary: string;
  patch?: Patch;
}

export interface Forecast {
  start: string;
  earliest: string;
  latest?: string;
  basis: string;
  after?: ObjectReference[];
  omittedAfter?: number;
  checks?: boolean;
}

export interface Diagnosis {
  reason: string;
  outlook: string;
  stage?: string;
  clusterQueue?: string;
  message: string;
  fix?: Fix;
  ownerFix?: Fix;
  forecast?: Forecast;
  noForecast?: string;
  count: number;
  waitingSince?: string;
  examples?: ObjectReference[];
  preempted?: { job: ObjectReference; message: string }[];
}

export interface WorkloadSummary {
  conditions?: Condition[];
  workloads?: { pending: number; blocked: number; admitted: number };
  diagnoses?: Diagnosis[];
  omittedDiagnoses?: number;
}

export interface AdmissionReport {
  metadata: Metadata;
  status?: WorkloadSummary & {
    lastUpdateTime?: string;
    index?: string[];
    remainders?: { localQueue: string; createdBefore: string; diagnosis: number }[];
    forecasts?: (Forecast & { workload: string })[];
  };
}

export interface Finding {
  reason: string;
  object?: ObjectReference;
  message: string;
  cure?: string;
}

export interface KueueStack {
  metadata: Metadata;
  status?: WorkloadSummary & {
    observedGeneration?: number;
    kueueVersion?: string;
    findings?: Finding[];
    omittedFindings?: number;
    retiring?: (ObjectReference & { message?: string })[];
    omittedRetiring?: number;
  };
}

/** groupOf returns the API group of an apiVersion, which is empty for the core group. */
export function groupOf(apiVersion = ''): string {
  return apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
}

export function conditionOf(
  object: { status?: { conditions?: Condition[] } },
  type: string
): Condition | undefined {
  return object.status?.conditions?.find(condition => condition.type === type);
}

export function isTrue(object: { status?: { conditions?: Condition[] } }, type: string): boolean {
  return conditionOf(object, type)?.status === 'True';
}
