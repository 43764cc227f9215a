// Stand-ins for Headlamp's components, which cannot be loaded without the whole application.
import { ReactNode } from 'react';

type Props<T> = T & { children?: ReactNode };

export function SectionBox({ title, children }: Props<{ title?: string }>) {
  return <section aria-label={title}>{children}</section>;
}

export function NameValueTable(props: {
  rows: { name: ReactNode; value?: ReactNode; hide?: boolean }[];
}) {
  return (
    <dl>
      {props.rows
        .filter(row => !row.hide)
        .map(({ name, value }, i) => (
          <div key={i}>
            <dt>{name}: </dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function SimpleTable<T>(props: {
  columns: { label: string; getter: (row: T) => ReactNode }[];
  data: T[];
  emptyMessage?: string;
}) {
  const rows = props.data.map(row =>
    props.columns.map(({ label, getter }) => ({ name: label, value: getter(row) }))
  );
  return rows.length > 0 ? <NameValueTable rows={rows.flat()} /> : <p>{props.emptyMessage}</p>;
}

export function Link({
  routeName,
  params,
  children,
}: Props<{ routeName: string; params: object }>) {
  return <a href={'#' + [routeName, ...Object.values(params)].join('/')}>{children}</a>;
}

export const StatusLabel = ({ children }: Props<{}>) => <span>{children}</span>;
export const DateLabel = ({ date }: { date: string }) => <time>{date}</time>;
export const Loader = () => <progress />;
export const Dialog = ({ open, children }: Props<{ open: boolean }>) => open && <>{children}</>;
