// Enough colouring to tell code from comments and strings, one line at a time.

const KEYWORDS =
  "break case catch class const continue def do else elif end enum fn for foreach func function " +
  "goto if impl let loop match namespace new pub return static struct subroutine switch template " +
  "then throw try typedef while";
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'/.source;
const COMMENTS: [file: RegExp, comment: RegExp][] = [
  [/\.(py|rb|pl|pm|sh|r|jl)$/i, /#.*/],
  [/\.f(\d\d|or)?$/i, /!.*/],
  [/\.(lua|ad[bs]|hs)$/i, /--.*/],
  [/$/, /\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$)/],
];
const PATTERNS = COMMENTS.map(([file, comment]): [RegExp, RegExp] => [
  file,
  new RegExp(`(${comment.source})|(${STRING})|\\b(${KEYWORDS.replaceAll(" ", "|")})\\b`),
]);
/** What split() gives: plain text, then each of the pattern's groups, and so on. */
const KINDS = ["", "comment", "string", "keyword"];

export function Syntax({ text, path }: { text: string; path: string }) {
  const pattern = PATTERNS.find(([file]) => file.test(path))?.[1] as RegExp;
  return (
    <>
      {text.split(pattern).map((part, index) => {
        const kind = KINDS[index % KINDS.length];
        return kind && part ? <span class={kind}>{part}</span> : part;
      })}
    </>
  );
}
