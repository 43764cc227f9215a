import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { patchCommand, printable, shellCommand } from './shell';

const awkward = [...` \t\n'"\\$\`!*?~#&|;<>()[]{}=-a/é`, '\u202e', '\u009b', '\u2028', '😀'];
const words = fc.sample(fc.string({ unit: fc.constantFrom(...awkward) }), {
  seed: 1,
  numRuns: 500,
});

/** split returns the words that a real shell finds in a command. */
function split(command: string): string[] {
  const input = `printf '%s\\0' ${command}`;
  return execFileSync('bash', { input, encoding: 'utf8' }).split('\0').slice(0, -1);
}

test('a shell splits a command into the same words', () => {
  expect(split(shellCommand(...words))).toEqual(words);
});

test('a patch means the same after the shell, and has nothing that a terminal obeys', () => {
  const target = { apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: "it's $HOME" };
  const command = patchCommand({ target, type: 'merge', body: JSON.stringify(words) });
  expect(command).not.toMatch(/[\n\t\u202e\u009b\u2028]/);

  const found = split(command);
  expect(JSON.parse(found.pop()!)).toEqual(words);
  expect(found).toEqual(['kubectl', 'patch', "pod/it's $HOME", '-n', 'a', '--type=merge', '-p']);
});

test('text cannot turn the text after it around', () => {
  expect(printable('a\u202eb\nc é')).toBe('a\\u202eb c é');
});
