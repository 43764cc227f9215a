import { groupOf, Patch } from './api';

/** The characters that a terminal obeys and does not show. */
const unprintable = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

function escape(character: string): string {
  return '\\u' + character.charCodeAt(0).toString(16).padStart(4, '0');
}

/** printable keeps a name or a message from reordering or hiding the text around it. */
export function printable(text: string): string {
  return text.replace(/[\n\t]/g, ' ').replace(unprintable, escape);
}

/** shellCommand joins words into a command that a POSIX shell splits into those same words. */
export function shellCommand(...words: string[]): string {
  return words
    .map(word => (/^(?!=)[\w./:=,@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');
}

/** typeAndName names an object as kubectl does, such as job.batch/train. */
export function typeAndName(target: Patch['target']): string {
  const type = [target.kind.toLowerCase(), groupOf(target.apiVersion)].filter(Boolean).join('.');
  return `${type}/${target.name}`;
}

/** patchCommand returns the kubectl command that applies a patch. In JSON, an escape means the same as its character. */
export function patchCommand({ target, type, body }: Patch): string {
  const namespace = target.namespace ? ['-n', target.namespace] : [];
  const words = [typeAndName(target), ...namespace, `--type=${type}`, '-p', body];
  return shellCommand('kubectl', 'patch', ...words.map(printable));
}
