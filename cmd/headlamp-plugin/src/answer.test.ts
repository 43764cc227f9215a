import { concernsKueue, mayWait, readAnswer } from './answer';
import { groupOf, Job, Workload } from './api';
import { jobKinds } from './kinds';
import { events, pods, reports, stacks, workloads } from './read';
import { patchCommand } from './shell';
import { Cluster, recording } from './testing/cluster';

let cluster: Cluster;
beforeEach(() => {
  cluster = new Cluster();
});

const ask = (id: string) => readAnswer(cluster.get, cluster.find(id));
const reasons = async (id: string) => (await ask(id)).waits.map(wait => wait.verdict.reason);

describe('the answer is that of kubectl kueuestack why', () => {
  const asked = recording.answers.filter(answer => answer.kind !== 'PodGroup');

  test('for the jobs that the report explains', () => {
    expect(asked.filter(answer => answer.source === 'Report').length).toBeGreaterThan(75);
  });

  test.each(asked)('$kind $name', async ({ kind, name, source, ...want }) => {
    const [{ verdict, forecast, preemption }] = (await ask(`${kind}/${name}`)).waits;
    expect(verdict).toMatchObject({ reason: want.reason, outlook: want.outlook });
    if (source === 'Report') {
      expect([preemption, verdict.message].filter(Boolean).join('. ')).toBe(want.message);
      expect(verdict.fixes).toEqual(want.fixes ?? []);
      expect(forecast?.start).toBe(want.forecast?.start);
    }
  });

  test('and so is the command, which is aimed at this job of the group', async () => {
    const command = patchCommand((await ask('Job/typo-2')).waits[0].verdict.fixes[0].patch!);
    expect(command).toContain('job.batch/typo-2');
    expect(command).toBe(recording.command);
  });
});

test.each([
  ['Workload/job-huge-', 'ExceedsMaxQuota', 'Job', 'huge'],
  ['Pod/stuck-', 'PodsNotReady', 'Job', 'stuck'],
  ['Pod/web-', 'LocalQueueNotFound', 'Deployment', 'web'],
  ['Pod/server-0', 'ExceedsMaxQuota', 'StatefulSet', 'server'],
  ['Pod/second', 'PodGroupIncomplete', 'PodGroup', 'trio'],
  ['Job/set-workers-0', 'LocalQueueNotFound', 'JobSet', 'set'],
  ['CronJob/nightly', 'LocalQueueNotFound', 'Job', expect.stringMatching(/^nightly-/)],
])('%s has the answer of its job', async (id, reason, kind, name) => {
  expect(mayWait(cluster.find(id))).toBe(true);
  const { waits } = await ask(id);
  expect(waits).toMatchObject([{ verdict: { reason }, job: { kind, name } }]);
  for (const { patch } of waits[0].verdict.fixes.filter(fix => fix.patch)) {
    expect(patch!.target).toMatchObject({ kind, name });
  }
  expect(cluster.requests.filter(path => !path.includes('Selector='))).toEqual([]);
});

test('a job that runs has no cause, and one that has ended no section', async () => {
  expect(await ask('Job/running')).toEqual({ state: 'Admitted', waits: [], failures: [] });
  expect(mayWait(cluster.find('Job/done'))).toBe(false);
  expect(mayWait(cluster.find('Workload/job-done-'))).toBe(false);
});

test('an object that has nothing to do with Kueue has no section', async () => {
  const { metadata } = cluster.find('Job/next');
  const plain: Job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { ...metadata, uid: 'a', labels: {} },
  };
  expect(mayWait(plain)).toBe(false);

  cluster.forbidden = ['admissionreports', 'workloads'];
  const labelled: Job = { apiVersion: 'v1', kind: 'Service', metadata: { ...metadata, uid: 'b' } };
  for (const object of [{ ...plain, spec: { suspend: true } }, labelled]) {
    expect(concernsKueue(object, await readAnswer(cluster.get, object))).toBe(false);
  }
});

describe('a report that is behind', () => {
  test('is not used for a job that has been admitted since', async () => {
    cluster.find<Workload>('Workload/job-next-').status =
      cluster.find<Workload>('Workload/job-running-').status;
    expect(await ask('Job/next')).toMatchObject({ state: 'Admitted', waits: [] });
  });

  test('is not used for a job that has got its Workload since', async () => {
    const { apiVersion, kind, metadata } = cluster.find('Job/no-class');
    const workload = cluster.find<Workload>('Workload/job-running-').metadata;
    workload.labels = { 'kueue.x-k8s.io/job-uid': metadata.uid };
    workload.ownerReferences = [{ apiVersion, kind, ...metadata, controller: true }];
    expect(await reasons('Job/no-class')).toEqual([]);
  });

  test('does not count a newer or an evicted Workload to a remainder', async () => {
    const [{ createdBefore }] = cluster.report.status.remainders!;
    cluster.remove('Event');
    expect(await reasons('Workload/line-07')).toEqual(['WaitingForQuota']);
    cluster.find('Workload/line-07').metadata.creationTimestamp = createdBefore;
    cluster.find('Workload/line-08').status = { conditions: [{ type: 'Evicted', status: 'True' }] };
    expect(await reasons('Workload/line-07')).toEqual([]);
    expect(await reasons('Workload/line-08')).toEqual([]);
  });
});

describe('an Event', () => {
  test('about its quota is not used for a job that has lost its Workload', async () => {
    cluster.remove('AdmissionReport', 'Workload');
    expect(await reasons('Job/huge')).toEqual([]);
    expect(await reasons('Job/no-class')).toEqual(['PriorityClassNotFound']);
  });

  test.each(['lastTimestamp', 'message', 'annotations'])('with no %s is passed over', async key => {
    cluster.remove('AdmissionReport');
    for (const event of structuredClone(cluster.all('Event'))) {
      Object.assign(event, { reason: 'Odd', lastTimestamp: '2999-01-01T00:00:00Z' });
      Object.assign(key === 'annotations' ? event.metadata : event, { [key]: undefined });
      cluster.objects.push(event);
    }
    expect(await reasons('Job/huge')).toEqual(['ExceedsMaxQuota']);
  });
});

test('a key is not found across two others', async () => {
  cluster.remove('Event');
  const { status } = cluster.report;
  status.index = status.index!.map(keys => `AAAA${keys}AAAA`);
  expect(await reasons('Job/typo-1')).toEqual([]);
});

describe('with fewer rights', () => {
  test('an Event stands in for the report', async () => {
    const [{ verdict }] = (await ask('Job/huge')).waits;
    cluster.forbidden = ['admissionreports'];
    expect(await ask('Job/huge')).toMatchObject({
      waits: [
        {
          source: 'Event',
          verdict: { reason: verdict.reason, outlook: 'Blocked', fixes: [{ actor: 'Admin' }] },
        },
      ],
      failures: [{ why: 'Forbidden', role: 'kueuestack-report-viewer' }],
    });
  });

  test('an Event is not used once the job runs', async () => {
    cluster.forbidden = ['admissionreports', 'workloads'];
    expect(await reasons('Job/huge')).toEqual(['ExceedsMaxQuota']);
    cluster.find('Job/huge').spec!.suspend = false;
    expect(await reasons('Job/huge')).toEqual([]);
  });

  test('a job that the report names is found without its Workload', async () => {
    cluster.forbidden = ['workloads', 'events'];
    expect((await ask('Job/victim')).waits).toMatchObject([
      { source: 'AdmissionReport', verdict: { reason: 'WaitingForQuota' } },
    ]);
  });

  test('a job that the report names has no cause once it is resumed', async () => {
    cluster.forbidden = ['workloads'];
    cluster.find('Job/victim').spec!.suspend = false;
    expect(await reasons('Job/victim')).toEqual([]);
    expect(await reasons('Job/stuck')).toEqual(['PodsNotReady']);
  });

  test('a job is not said to lack a forecast because others of its group do', async () => {
    cluster.forbidden = ['workloads'];
    for (const diagnosis of cluster.report.status.diagnoses!) {
      diagnosis.noForecast = 'Some jobs are too far back';
    }
    expect((await ask('Job/next')).waits).toMatchObject([{ noForecast: undefined }]);
  });

  test('an Event gives the preemption apart from the cause', async () => {
    cluster.forbidden = ['admissionreports'];
    const [{ verdict, preemption }] = (await ask('Job/victim')).waits;
    expect(preemption).toContain('was preempted');
    expect(verdict.message).not.toContain('was preempted');
  });

  test.each([events, pods, reports, stacks, workloads])('$role lists each $kind', resource => {
    const { rules } = cluster.find<{ rules: Record<string, string[]>[] }>(
      `ClusterRole/${resource.role}`
    );
    expect(rules).toContainEqual(
      expect.objectContaining({
        apiGroups: expect.arrayContaining([groupOf(resource.apiVersion)]),
        resources: expect.arrayContaining([resource.kind.toLowerCase() + 's']),
        verbs: expect.arrayContaining(['list']),
      })
    );
  });
});

test('the kinds of job are those of the operator', () => {
  const ours = Object.entries(jobKinds).flatMap(([group, kinds]) =>
    kinds.map(k => `${group}/${k}`)
  );
  const theirs = recording.kinds.map(({ apiVersion, kind }) => `${groupOf(apiVersion)}/${kind}`);
  expect(ours.sort()).toEqual([...theirs, 'kueue.x-k8s.io/Workload'].sort());
});
