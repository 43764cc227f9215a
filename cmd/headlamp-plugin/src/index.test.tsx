// These tests see the plugin as Headlamp does: through what it registers.
// @vitest-environment jsdom
import './index';
import { act, cleanup, fireEvent, render } from '@testing-library/react';
import { ReactElement } from 'react';
import { MemoryRouter, Route } from 'react-router-dom';
import { KueueStack, Lease } from './api';
import { forecastText, formatTime } from './components/forecastRows';
import { patience } from './components/OperatorAway';
import { Cluster, recording } from './testing/cluster';
import { pollInterval } from './usePolled';

interface Section {
  id: string;
  section?: ReactElement;
}

const headlamp = vi.hoisted(() => ({
  routes: [] as { path: string; component: () => ReactElement }[],
  processors: [] as { processor: (resource: object | null, sections: Section[]) => Section[] }[],
  actions: [] as ((props: { item: object }) => ReactElement | null)[],
  clusterRequest: vi.fn(),
}));
vi.mock('@kinvolk/headlamp-plugin/lib/CommonComponents', () => import('./testing/components'));
vi.mock('@kinvolk/headlamp-plugin/lib', () => ({
  ApiProxy: { clusterRequest: headlamp.clusterRequest },
  DefaultDetailsViewSection: { METADATA: 'METADATA' },
  K8s: { useCluster: () => 'east' },
  registerDetailsViewHeaderAction: (action: never) => headlamp.actions.push(action),
  registerDetailsViewSectionsProcessor: (processor: never) => headlamp.processors.push(processor),
  registerRoute: (route: never) => headlamp.routes.push(route),
  registerSidebarEntry: () => {},
}));

let cluster: Cluster;
let stack: Required<KueueStack>;
beforeEach(() => {
  cluster = new Cluster();
  // Like most users, this one cannot see the operator's Lease.
  cluster.forbidden = ['leases'];
  stack = cluster.find('KueueStack/s-');
  headlamp.clusterRequest.mockReset().mockImplementation(cluster.get);
  vi.useFakeTimers({
    now: Date.parse(cluster.find('Job/done').metadata.creationTimestamp),
  });
});
afterEach(cleanup);

const pass = (time: number) => act(() => vi.advanceTimersByTimeAsync(time));
const passADay = () => {
  vi.setSystemTime(Date.now() + 86_400_000);
  return pass(patience / 4);
};
const text = () => document.body.textContent;

function sectionsOf(id: string): Section[] {
  const resource = { cluster: 'west', jsonData: cluster.find(id) };
  return headlamp.processors[0].processor(resource, [{ id: 'MAIN_HEADER' }, { id: 'METADATA' }]);
}

async function openJob(id: string) {
  const page = render(sectionsOf(id)[1].section);
  await pass(0);
  return page;
}

async function openPage(path: string) {
  const routes = headlamp.routes.map(route => <Route key={route.path} {...route} exact />);
  const page = render(<MemoryRouter initialEntries={[path]}>{routes}</MemoryRouter>);
  await pass(0);
  return page;
}

describe("a job's page", () => {
  test('has the section above the metadata, if the job may wait', () => {
    expect(sectionsOf('Job/next').map(({ id }) => id)).toEqual([
      'MAIN_HEADER',
      'kueuestack.wait',
      'METADATA',
    ]);
    expect(sectionsOf('Job/done')).toHaveLength(2);
    expect(headlamp.processors[0].processor(null, [])).toEqual([]);
  });

  test("gives the cause and the fix, from the job's own cluster", async () => {
    const page = await openJob('Job/typo-2');
    const want = recording.answers.find(answer => answer.name === 'typo-2')!;
    const section = page.getByLabelText('Why is it waiting?').textContent;
    expect(section).toContain('Blocked: LocalQueueNotFound');
    expect(section).toContain(`Cause: ${want.message}`);
    expect(section).toContain(`Owner's fix: ${want.fixes![0].summary}${recording.command}`);
    const asked = headlamp.clusterRequest.mock.calls.map(call => call[1].cluster);
    expect(new Set(asked)).toEqual(new Set(['west']));
  });

  test('has a button too, if it is that of a custom resource', async () => {
    const button = (id: string) =>
      headlamp.actions[0]({ item: { cluster: 'west', jsonData: cluster.find(id) } });
    expect(button('Job/huge')).toBeNull();
    const page = render(button('Workload/job-huge-'));
    await pass(0);
    expect(text()).toBe('Why is it waiting?');
    fireEvent.click(page.getByText('Why is it waiting?'));
    await pass(0);
    expect(text()).toContain('Blocked: ExceedsMaxQuota');
    fireEvent.click(page.getByText(/^Job .*\/huge$/));
    expect(text()).toBe('Why is it waiting?');
  });

  test('gives the forecast', async () => {
    const page = await openJob('Job/next');
    const { forecast } = recording.answers.find(answer => answer.name === 'next')!;
    expect(text()).toContain(`Expected start: About ${formatTime(forecast!.start)}`);
    expect(page.getByText(/^Job .*\/running$/).getAttribute('href')).toMatch(/^#Job\/.*\/running$/);
  });

  test('says why there is no forecast', async () => {
    await openJob('Job/victim');
    const { noForecast } = recording.answers.find(answer => answer.name === 'victim')!;
    expect(text()).toContain(`No forecast: ${noForecast}`);
  });

  test('says who preempted the job', async () => {
    await openJob('Job/victim');
    expect(text()).toMatch(/Preemption: .*stuck/);
  });

  test('keeps markup as text', async () => {
    const markup = '<img src="a"> [b](c) **d**';
    for (const diagnosis of cluster.report.status.diagnoses!) {
      diagnosis.message = diagnosis.reason = diagnosis.outlook = markup;
    }
    const { container } = await openJob('Job/huge');
    expect(text()).toContain(`Cause: ${markup}`);
    expect(container.querySelector('img')).toBeNull();
  });

  test('says what the user may not read', async () => {
    cluster.forbidden = ['admissionreports', 'events'];
    await openJob('Job/huge');
    expect(text()).toMatch(
      /You may not list AdmissionReports in namespace .* kueuestack-report-viewer/
    );
    expect(text()).toContain('You may not list Events');
    expect(text()).not.toContain('published nothing');
  });

  test('says that the operator is not installed, also to a user with no right on its kinds', async () => {
    cluster.forbidden = ['admissionreports'];
    cluster.missing = ['kueuestack.io'];
    await openJob('Job/huge');
    expect(text()).toContain('the KueueStack operator is not installed');
    expect(text()).not.toContain('may not');
  });

  test('says that nothing is published, and after a minute that the operator may be away', async () => {
    cluster.remove('AdmissionReport', 'Event');
    await openJob('Job/huge');
    expect(text()).toContain('published nothing about it yet');
    expect(text()).not.toContain('may not be running');
    await passADay();
    expect(text()).toContain('may not be running');
  });

  test('does not doubt a report only because it is old', async () => {
    await openJob('Job/huge');
    await passADay();
    expect(text()).not.toContain('running');
  });

  test.each(['Job/next', 'Job/huge'])(
    'doubts at %s a report that has missed an admission',
    async id => {
      cluster.find('Workload/job-next-').status = cluster.find('Workload/job-running-').status;
      await openJob(id);
      await passADay();
      expect(text()).toContain('may not be running');
    }
  );

  test('drops an answer that it can no longer confirm, and stops asking when it is closed', async () => {
    const page = await openJob('Job/huge');
    cluster.down = true;
    await pass(pollInterval);
    expect(text()).toContain('cannot be read: Request timed-out');
    expect(text()).not.toContain('ExceedsMaxQuota');

    cluster.down = false;
    await pass(pollInterval);
    expect(text()).toContain('ExceedsMaxQuota');

    page.unmount();
    cluster.requests = [];
    await pass(3 * pollInterval);
    expect(cluster.requests).toEqual([]);
  });

  test('keeps trying after an answer that it cannot make sense of', async () => {
    await openJob('Job/huge');
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const { status } = cluster.report;
    const { index } = status;
    status.index = [7 as never];
    await pass(pollInterval);
    expect(text()).not.toContain('ExceedsMaxQuota');
    expect(logged).toHaveBeenCalled();
    logged.mockRestore();

    status.index = index;
    await pass(pollInterval);
    expect(text()).toContain('ExceedsMaxQuota');
  });

  test("never shows another job's answer", async () => {
    const page = await openJob('Job/huge');
    page.rerender(sectionsOf('Job/running')[1].section);
    expect(text()).toBe('');
    await pass(0);
    expect(text()).toContain('It does not wait for Kueue');
  });
});

test.each([
  ['a job', () => openJob('Job/huge')],
  ['the stacks', () => openPage('/kueuestacks')],
  ['a stack', () => openPage(`/kueuestacks/${stack.metadata.name}`)],
])('the page of %s says that the operator no longer renews its Lease', async (_, open) => {
  cluster.forbidden = [];
  const { renewTime } = cluster.find<Required<Lease>>('Lease/manager.kueuestack.io').spec;
  vi.setSystemTime(renewTime!);
  await open();
  expect(text()).not.toContain('has not run');
  await passADay();
  expect(text()).toContain(`has not run since ${formatTime(renewTime!)}`);
});

test('a forecast says when it has no bound, and when it is overdue', () => {
  const [earliest, start, latest] = [1, 2, 3].map(hour => `2030-01-01T0${hour}:00:00Z`);
  const forecast = { earliest, start, basis: 'LikeJobs' };
  expect(forecastText(forecast, 0)).toContain('possibly much later');
  expect(forecastText({ ...forecast, latest }, 0)).not.toContain('passed');
  expect(forecastText({ ...forecast, latest }, Date.parse(latest))).toContain('passed');
});

describe('the pages of stacks', () => {
  test('list them', async () => {
    const page = await openPage('/kueuestacks');
    const { name } = stack.metadata;
    expect(page.getByText(name).getAttribute('href')).toBe(`#KueueStack/${name}`);
    expect(text()).toContain('Status: Ready');
    expect(text()).toContain(`Pending: ${stack.status.workloads!.pending}`);
  });

  test('give every diagnosis, finding and condition', async () => {
    await openPage(`/kueuestacks/${stack.metadata.name}`);
    const { diagnoses, findings, conditions } = stack.status;
    for (const { reason, message } of [...diagnoses!, ...findings!, ...conditions!]) {
      expect(text()).toContain(reason);
      expect(text()).toContain(message);
    }
    expect(text()).toContain(
      `kubectl patch kueuestack.kueuestack.io/${stack.metadata.name} --type=json -p '[`
    );
  });

  test('do not call a spec Ready that the operator has not seen', async () => {
    stack.metadata.generation! += 1;
    await openPage('/kueuestacks');
    expect(text()).toContain('Status: Not yet seen by the operator');
  });

  test.each([
    ['/kueuestacks', ['kueuestacks'], 'You may not list KueueStacks'],
    ['/kueuestacks/a', ['kueuestacks'], 'You may not list KueueStacks'],
    ['/kueuestacks/a', [], 'no KueueStack of that name'],
  ])('say at %s, without %j: %s', async (path, forbidden, want) => {
    cluster.forbidden = forbidden;
    await openPage(path);
    expect(text()).toContain(want);
  });
});
