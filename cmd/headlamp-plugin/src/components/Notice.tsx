import { Alert, AlertColor } from '@mui/material';
import { ReactNode } from 'react';
import { Failure } from '../read';
import { printable } from '../shell';

export function Notice(props: { severity: AlertColor; children: ReactNode }) {
  // The colours that Alert derives from Headlamp's dark theme cannot be read.
  const colors = { color: 'text.primary', borderColor: `${props.severity}.main` };
  return (
    <Alert variant="outlined" sx={{ mb: 2, overflowWrap: 'anywhere', ...colors }} {...props} />
  );
}

export function FailureNotice({ failure: { why, what, role, detail } }: { failure: Failure }) {
  switch (why) {
    case 'Forbidden':
      return (
        <Notice severity="warning">
          You may not list {what}. An admin can allow that with the ClusterRole {role}.
        </Notice>
      );
    case 'NotInstalled':
      return (
        <Notice severity="info">
          This cluster has no API for {what}, so{' '}
          {role.startsWith('kueuestack') ? 'the KueueStack operator' : 'Kueue 0.17 or later'} is not
          installed.
        </Notice>
      );
    default:
      return (
        <Notice severity="error">
          {what} cannot be read: {printable(detail)}. This page keeps trying.
        </Notice>
      );
  }
}
