import { NameValueTableRow } from '@kinvolk/headlamp-plugin/lib/CommonComponents';
import { Forecast } from '../api';
import { JobLinks } from './JobLinks';

const bases = new Map([
  ['Backoff', 'the time at which Kueue queues it again'],
  ['Preemption', 'the time that evicted jobs take to stop'],
  ['Annotation', "the run times that the jobs' owners gave"],
  ['CronJob', 'earlier runs of the same CronJob'],
  ['LikeJobs', 'like jobs that have finished'],
  ['Queue', 'jobs of the same queue that have finished'],
  ['TimeLimit', 'time limits, which jobs often do not reach'],
]);

/** longPassed is more than a running operator takes to renew a forecast that has passed. */
const longPassed = 3 * 60_000;

export function formatTime(time: string): string {
  return new Date(time).toLocaleString(undefined, {
    month: 'short',
    day: 'numeric',
    hour: 'numeric',
    minute: '2-digit',
    timeZoneName: 'short',
  });
}

export function forecastText(forecast: Forecast, now: number): string {
  const { start, earliest, latest, basis, checks } = forecast;
  if (now - Date.parse(start) > longPassed) {
    return "The operator's last forecast has passed, and it has not written another.";
  }
  const [from, to] = [formatTime(earliest), latest && formatTime(latest)];
  const range = !to ? `, but possibly much later` : from === to ? '' : ` (${from} to ${to})`;
  return [
    `About ${formatTime(start)}${range}.`,
    `It rests on ${bases.get(basis) ?? basis}, and assumes that no other job is submitted.`,
    checks && 'Admission checks come after that.',
  ]
    .filter(Boolean)
    .join(' ');
}

export function forecastRows(
  name: string,
  cluster: string,
  forecast?: Forecast
): NameValueTableRow[] {
  if (!forecast) {
    return [];
  }
  const { after = [], omittedAfter = 0 } = forecast;
  return [
    { name, value: forecastText(forecast, Date.now()) },
    {
      name: 'After the end of',
      value: <JobLinks cluster={cluster} jobs={after} others={omittedAfter} />,
      hide: after.length + omittedAfter === 0,
    },
  ];
}
