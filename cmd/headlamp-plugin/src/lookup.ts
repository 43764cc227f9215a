// Finds a job in what the operator has published. docs/reference/report.md gives the rules.
import { sha256 } from '@noble/hashes/sha2';
import {
  AdmissionReport,
  Diagnosis,
  Fix,
  isTrue,
  KubeEvent,
  ObjectReference,
  Workload,
} from './api';

export interface Verdict {
  reason: string;
  outlook: string;
  stage?: string;
  clusterQueue?: string;
  message: string;
  fixes: Fix[];
}

const keyLength = 8;

/** keyOf does without the browser's own SHA-256, which a page that is served over plain HTTP does not have. */
function keyOf(...fields: string[]): string {
  const bytes = sha256(fields.join('\0')).slice(0, (keyLength * 6) / 8);
  return btoa(String.fromCharCode(...bytes))
    .replaceAll('+', '-')
    .replaceAll('/', '_');
}

function byKey({ status }: AdmissionReport, key: string): Diagnosis | undefined {
  const position = status?.index?.findIndex(keys => {
    let at = keys.indexOf(key);
    while (at > 0 && at % keyLength !== 0) {
      at = keys.indexOf(key, at + 1);
    }
    return at >= 0;
  });
  return status?.diagnoses?.[position ?? -1];
}

function holdsQuota(workload: Workload): boolean {
  return Boolean(workload.status?.admission) && isTrue(workload, 'QuotaReserved');
}

/** fitsStage is false for what was published before the Workload gained or lost its quota. */
export function fitsStage(workload: Workload, stage?: string): boolean {
  return holdsQuota(workload) === (stage === 'Checks' || stage === 'Pods');
}

function byRemainder({ status }: AdmissionReport, workload: Workload): Diagnosis | undefined {
  if (holdsQuota(workload) || isTrue(workload, 'Evicted')) {
    return undefined;
  }
  const remainder = status?.remainders?.find(
    ({ localQueue, createdBefore }) =>
      localQueue === (workload.spec?.queueName ?? '') &&
      Date.parse(workload.metadata.creationTimestamp) < Date.parse(createdBefore)
  );
  return status?.diagnoses?.[remainder?.diagnosis ?? -1];
}

/** findWorkload returns the group that a report gives for a Workload that has not finished. */
export function findWorkload(report: AdmissionReport, workload: Workload): Diagnosis | undefined {
  return byKey(report, keyOf('workload', workload.metadata.uid)) ?? byRemainder(report, workload);
}

/** findJob returns the group of a job that has no Workload. */
export function findJob(report: AdmissionReport, job: ObjectReference): Diagnosis | undefined {
  return byKey(report, keyOf('job', job.kind, job.name));
}

export function isSameJob(a: ObjectReference, b: ObjectReference): boolean {
  return a.kind === b.kind && a.name === b.name;
}

/** findExample returns the group that names a job. It is for a user who may not read the job's Workload. */
export function findExample(report: AdmissionReport, job: ObjectReference): Diagnosis | undefined {
  return report.status?.diagnoses?.find(d => d.examples?.some(other => isSameJob(other, job)));
}

export function verdictOf(diagnosis: Diagnosis): Verdict {
  const { reason, outlook, stage, clusterQueue, message, fix, ownerFix } = diagnosis;
  return { reason, outlook, stage, clusterQueue, message, fixes: [fix, ownerFix].filter(f => !!f) };
}

/** verdictFor aims each patch, which was made for one job of the group, at the target of the same kind, or drops it. */
export function verdictFor(diagnosis: Diagnosis, targets: ObjectReference[]): Verdict {
  const verdict = verdictOf(diagnosis);
  const fixes = verdict.fixes.map(({ patch, ...fix }): Fix => {
    const target = targets.find(
      t => t.kind === patch?.target.kind && t.apiVersion === patch.target.apiVersion
    );
    return patch && target
      ? { ...fix, patch: { ...patch, target: { ...patch.target, name: target.name } } }
      : fix;
  });
  // The message of a group of one job begins with its preemption, which is shown apart.
  const lead = diagnosis.preempted?.length ? diagnosis.preempted[0].message + '. ' : '';
  const message = verdict.message.slice(verdict.message.startsWith(lead) ? lead.length : 0);
  return { ...verdict, message, fixes };
}

/** Told is what an Event of the operator says. */
export interface Told {
  verdict: Verdict;
  preemption?: string;
  time: string;
}

/** readEvent reads back "Outlook: [preemption. ]cause. Fix (Actor): summary". It is undefined for any other Event. */
export function readEvent(event: KubeEvent): Told | undefined {
  const { metadata, reason, message, lastTimestamp: time } = event;
  const annotation = (name: string) => metadata.annotations?.['kueuestack.io/' + name];
  const outlook = annotation('outlook');
  if (!outlook || !message || !time) {
    return undefined;
  }
  const all = message.startsWith(outlook + ': ') ? message.slice(outlook.length + 2) : message;
  const [, preemption, text = all] =
    (annotation('preempted-at') && /^(.*?)\. (.*)$/s.exec(all)) || [];
  const [, cause = text, actor, summary] = /^(.*)\. Fix \((\w+)\): (.*)$/s.exec(text) ?? [];
  const verdict = {
    reason,
    outlook,
    stage: annotation('stage'),
    clusterQueue: annotation('cluster-queue'),
    message: cause,
    fixes: actor ? [{ actor, summary }] : [],
  };
  return { verdict, preemption, time };
}
