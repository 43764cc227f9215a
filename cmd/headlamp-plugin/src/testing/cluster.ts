// An API server that answers from the recording that test/e2e/headlamp_test.go makes on a real cluster.
import { readFileSync } from 'node:fs';
import { AdmissionReport, Fix, Forecast, groupOf, Job } from '../api';

interface Recording {
  objects: Job[];
  /** What `kubectl kueuestack why` says to a user who may read the report and not the queues. */
  answers: {
    kind: string;
    name: string;
    source: string;
    reason: string;
    outlook: string;
    message: string;
    fixes?: Fix[];
    forecast?: Forecast;
    noForecast?: string;
  }[];
  command: string;
  kinds: { apiVersion: string; kind: string }[];
}

export const recording: Recording = JSON.parse(readFileSync('recording.json', 'utf8'));

function refusal(status: number, message: string): Error {
  return Object.assign(new Error(message), { status });
}

function hasLabels({ metadata: { labels = {} } }: Job, selector: string): boolean {
  return (selector.match(/[^,(]+(\([^)]*\))?/g) ?? []).every(term => {
    const [, not, key, operator, values] = /^(!?)([^ =]+)(=| in | notin )?\(?(.*?)\)?$/.exec(term)!;
    const holds = operator ? values.split(',').includes(labels[key]) : key in labels;
    return holds !== (not === '!' || operator === ' notin ');
  });
}

function hasFields(object: Job, selector: string): boolean {
  return selector
    .split(',')
    .filter(Boolean)
    .map(term => term.split('='))
    .every(
      ([path, value]) => path.split('.').reduce((at: any, key) => at?.[key], object) === value
    );
}

export class Cluster {
  objects = structuredClone(recording.objects);
  /** The plurals that the user may not list. */
  forbidden: string[] = [];
  /** The API groups that are not served. */
  missing: string[] = [];
  down = false;
  requests: string[] = [];

  all(kind: string): Job[] {
    return this.objects.filter(object => object.kind === kind);
  }

  /** find takes a kind and a name, such as Job/train. A name that ends in a dash is a prefix. */
  find<T = Job>(id: string): T {
    const [kind, name] = id.split('/');
    const found = this.all(kind).find(({ metadata }) =>
      name.endsWith('-') ? metadata.name.startsWith(name) : metadata.name === name
    );
    if (!found) {
      throw new Error(`The recording has no ${id}`);
    }
    return found as T;
  }

  remove(...kinds: string[]) {
    this.objects = this.objects.filter(object => !kinds.includes(object.kind));
  }

  get report() {
    return this.find<Required<AdmissionReport>>('AdmissionReport/admission');
  }

  get = async (path: string) => {
    this.requests.push(path);
    const { pathname, searchParams } = new URL(path, 'http://localhost');
    const [, apiVersion, namespace, plural] =
      /^\/apis?\/(v1|[^/]+\/[^/]+)(?:\/namespaces\/([^/]+))?(?:\/(\w+))?$/.exec(pathname)!;
    if (this.down) {
      throw refusal(408, 'Request timed-out');
    }
    if (this.forbidden.includes(plural)) {
      throw refusal(403, 'Forbidden');
    }
    if (this.missing.includes(groupOf(apiVersion))) {
      throw refusal(404, 'Not Found');
    }
    const items = this.objects.filter(
      object =>
        object.apiVersion === apiVersion &&
        object.kind.toLowerCase() + 's' === plural &&
        (!namespace || object.metadata.namespace === namespace) &&
        hasLabels(object, searchParams.get('labelSelector') ?? '') &&
        hasFields(object, searchParams.get('fieldSelector') ?? '')
    );
    return structuredClone({ items });
  };
}
