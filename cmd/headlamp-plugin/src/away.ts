// Signs that the operator is away. It writes nothing at rest, so the age of a report is none.
import { AdmissionReport, conditionOf, isTrue, Lease, Workload } from './api';
import { findWorkload, fitsStage } from './lookup';
import { Get, list, named, readReport, workloads } from './read';

const leases = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', role: '' };
/** sampleSize bounds the other Workloads of a namespace that are compared with its report. */
const sampleSize = 50;

function isMissed(workload: Workload, report?: AdmissionReport): boolean {
  const diagnosis = report && findWorkload(report, workload);
  return diagnosis
    ? !fitsStage(workload, diagnosis.stage)
    : !isTrue(workload, 'QuotaReserved') && !report?.status?.omittedDiagnoses;
}

/** oldestMissed returns the first time that a Workload began or ceased to wait for quota, and the report does not show it. */
export function oldestMissed(some: Workload[], report?: AdmissionReport): string | undefined {
  return some
    .filter(workload => !isTrue(workload, 'Finished') && isMissed(workload, report))
    .map(w => conditionOf(w, 'QuotaReserved')?.lastTransitionTime ?? w.metadata.creationTimestamp)
    .sort()[0];
}

export interface Signs {
  /** When the operator last renewed its Lease, if it has one and the user may see it. */
  lastSeen?: string;
  unreportedSince?: string;
}

/** readSigns turns to the Workloads of a namespace if the Lease cannot tell. */
export async function readSigns(get: Get, namespace?: string): Promise<Signs> {
  const { items } = await list<Lease>(get, leases, '', named('manager.kueuestack.io'));
  const times = items.flatMap(lease => lease.spec?.renewTime ?? []);
  if (times.length > 0 || !namespace) {
    return { lastSeen: times.sort().at(-1) };
  }
  const [reports, sample] = await Promise.all([
    readReport(get, namespace),
    list<Workload>(get, workloads, namespace, { limit: String(sampleSize) }),
  ]);
  return reports.failure ? {} : { unreportedSince: oldestMissed(sample.items, reports.items[0]) };
}
