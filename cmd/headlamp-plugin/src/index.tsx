import {
  DefaultDetailsViewSection,
  registerDetailsViewHeaderAction,
  registerDetailsViewSectionsProcessor,
  registerRoute,
  registerSidebarEntry,
} from '@kinvolk/headlamp-plugin/lib';
import { mayWait } from './answer';
import { Job } from './api';
import { StackDetails } from './components/StackDetails';
import { StackList, stackRoute } from './components/StackList';
import { WaitButton, WaitSection } from './components/WaitSection';
import { isCustom } from './kinds';

const sidebar = 'kueuestacks';

registerSidebarEntry({
  name: sidebar,
  label: 'KueueStacks',
  url: '/kueuestacks',
  icon: 'mdi:layers-triple-outline',
});
registerRoute({
  name: 'KueueStacks',
  path: '/kueuestacks',
  exact: true,
  sidebar,
  component: () => <StackList />,
});
registerRoute({
  name: stackRoute,
  path: '/kueuestacks/:name',
  exact: true,
  sidebar,
  component: () => <StackDetails />,
});

// The answer goes above the metadata, which can be longer than the screen.
registerDetailsViewSectionsProcessor({
  id: 'kueuestack',
  processor(resource, sections) {
    if (!resource || !mayWait(resource.jsonData)) {
      return sections;
    }
    const section = <WaitSection cluster={resource.cluster} job={resource.jsonData} />;
    const at = sections.findIndex(
      other => (other as { id?: string } | null)?.id === DefaultDetailsViewSection.METADATA
    );
    return [...sections.slice(0, at), { id: 'kueuestack.wait', section }, ...sections.slice(at)];
  },
});

// Headlamp's general page for a custom resource shows no plugin's sections, but it does show their buttons.
registerDetailsViewHeaderAction(({ item }: { item: { cluster: string; jsonData: Job } | null }) =>
  item && isCustom(item.jsonData) && mayWait(item.jsonData) ? (
    <WaitButton cluster={item.cluster} job={item.jsonData} />
  ) : null
);
