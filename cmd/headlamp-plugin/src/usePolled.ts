import { ApiProxy } from '@kinvolk/headlamp-plugin/lib';
import { useEffect, useRef, useState } from 'react';
import { Get } from './read';

export const pollInterval = 5000;
const timeout = 10000;

/**
 * usePolled calls load again and again, and returns its last result, or undefined before the first one for this key.
 * It does not watch, because a watch that hangs would pass old data off as live.
 */
export function usePolled<T>(
  cluster: string,
  key: string,
  load: (get: Get) => Promise<T>,
  interval = pollInterval
): T | undefined {
  const id = `${cluster}/${key}`;
  const [loaded, setLoaded] = useState<{ id: string; value?: T }>();
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    let stopped = false;
    let timer: ReturnType<typeof setTimeout>;
    async function poll() {
      // A load that throws must neither end the polling nor leave its last result on show.
      const value = await latest
        .current(path => ApiProxy.clusterRequest(path, { cluster, timeout }))
        .catch(error => void console.error(error));
      if (!stopped) {
        setLoaded({ id, value });
        timer = setTimeout(poll, interval);
      }
    }
    poll();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [cluster, id, interval]);

  return loaded?.id === id ? loaded.value : undefined;
}
