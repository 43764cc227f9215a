import {
  NameValueTable,
  NameValueTableRow,
  StatusLabel,
} from '@kinvolk/headlamp-plugin/lib/CommonComponents';
import { Box, Link } from '@mui/material';
import { Fix } from '../api';
import { Verdict } from '../lookup';
import { patchCommand, printable } from '../shell';

const reasonsPage = 'https://github.com/kueuestack/kueuestack/blob/main/docs/reasons.md';

const outlooks = new Map<string, { status: 'error' | 'warning' | ''; meaning: string }>([
  ['Blocked', { status: 'error', meaning: 'It will not start until someone changes something.' }],
  ['Held', { status: 'warning', meaning: 'It is paused on purpose.' }],
  ['Waiting', { status: '', meaning: 'It can start when other work ends or capacity arrives.' }],
]);

function FixText({ fix }: { fix: Fix }) {
  return (
    <Box minWidth={0}>
      {printable(fix.summary)}
      {fix.patch && (
        <Box
          component="pre"
          sx={{
            mt: 1,
            mb: 0,
            p: 1,
            borderRadius: 1,
            bgcolor: 'action.hover',
            fontSize: '0.85rem',
            whiteSpace: 'pre-wrap',
            userSelect: 'all',
          }}
        >
          {patchCommand(fix.patch)}
        </Box>
      )}
    </Box>
  );
}

/** Cause shows one verdict of the operator, and then the rows that the caller adds. */
export function Cause({ verdict, rows }: { verdict: Verdict; rows: NameValueTableRow[] }) {
  const { outlook, reason, message, fixes, clusterQueue = '' } = verdict;
  const known = outlooks.get(outlook);
  const heading = (
    <Box display="flex" flexWrap="wrap" alignItems="center" columnGap={2}>
      <Link
        href={`${reasonsPage}#${encodeURIComponent(reason.toLowerCase())}`}
        target="_blank"
        rel="noreferrer"
        fontWeight="bold"
      >
        {printable(reason)}
      </Link>
      {known?.meaning}
    </Box>
  );
  return (
    <Box mb={2} sx={{ overflowWrap: 'anywhere' }}>
      <NameValueTable
        rows={[
          {
            name: <StatusLabel status={known?.status ?? ''}>{printable(outlook)}</StatusLabel>,
            value: heading,
          },
          { name: 'Cause', value: printable(message) },
          ...fixes.map(fix => ({
            name: fix.actor === 'Admin' ? "Admin's fix" : "Owner's fix",
            value: <FixText fix={fix} />,
          })),
          { name: 'ClusterQueue', value: printable(clusterQueue), hide: !clusterQueue },
          ...rows,
        ]}
      />
    </Box>
  );
}
