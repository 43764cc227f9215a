import { AdmissionReport, KueueStack } from './api';

/** Get reads a path of the API server with the user's rights. An error has the HTTP status. */
export type Get = (path: string) => Promise<unknown>;

/** Failure is why something could not be read. */
export interface Failure {
  why: 'Forbidden' | 'NotInstalled' | 'Failed';
  /** The kind in the plural, and where it was looked for. */
  what: string;
  /** A ClusterRole that allows the read. */
  role: string;
  detail: string;
}

export interface Listed<T> {
  items: T[];
  failure?: Failure;
}

export interface Resource {
  apiVersion: string;
  kind: string;
  role: string;
}

export const reports: Resource = {
  apiVersion: 'kueuestack.io/v1alpha1',
  kind: 'AdmissionReport',
  role: 'kueuestack-report-viewer',
};
export const stacks: Resource = { ...reports, kind: 'KueueStack', role: 'kueuestack-viewer' };
export const workloads: Resource = {
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind: 'Workload',
  role: 'kueue-batch-user-role',
};
export const pods: Resource = { apiVersion: 'v1', kind: 'Pod', role: 'view' };
export const events: Resource = { apiVersion: 'v1', kind: 'Event', role: 'view' };

function statusOf(error: unknown): number | undefined {
  return (error as { status?: number }).status;
}

/** list never fails. It lists and does not get, so that a 404 can only mean that the kind is not served. */
export async function list<T>(
  get: Get,
  { apiVersion, kind, role }: Resource,
  namespace = '',
  query: Record<string, string> = {}
): Promise<Listed<T>> {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const scope = namespace && `/namespaces/${encodeURIComponent(namespace)}`;
  const search = new URLSearchParams(query).toString();
  try {
    const path = `${root}${scope}/${kind.toLowerCase()}s${search && '?' + search}`;
    const { items } = (await get(path)) as { items: T[] };
    return { items: items.map(item => ({ apiVersion, kind, ...item })) };
  } catch (error) {
    let status = statusOf(error);
    // Rights are checked first, and nobody has one on a kind that is not installed. Anyone may read discovery.
    if (status === 403 && (await get(root).then(() => 200, statusOf)) === 404) {
      status = 404;
    }
    const why = status === 403 ? 'Forbidden' : status === 404 ? 'NotInstalled' : 'Failed';
    const what = `${kind}s${namespace && ' in namespace ' + namespace}`;
    return { items: [], failure: { why, what, role, detail: (error as Error).message } };
  }
}

export function named(name: string): Record<string, string> {
  return { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
}

export function readReport(get: Get, namespace: string): Promise<Listed<AdmissionReport>> {
  return list(get, reports, namespace, named('admission'));
}

export function readStacks(get: Get, name?: string): Promise<Listed<KueueStack>> {
  return list(get, stacks, '', name ? named(name) : {});
}
