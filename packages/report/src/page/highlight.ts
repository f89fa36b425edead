import { ts } from "ts-morph";
import { type Content, html } from "./html.ts";

const { SyntaxKind } = ts;
const LONGEST_LINE = 2000;

/** The file's lines, in colour. The parser's own tokens tell a regular expression or a template from what it holds. */
export function highlight(file: ts.SourceFile): (line: number) => Content {
  const { text } = file;
  const styles: (string | undefined)[] = new Array(text.length);
  const visit = (node: ts.Node): void => {
    if (ts.isJSDoc(node)) return;
    const children = node.kind > SyntaxKind.LastToken ? node.getChildren(file) : undefined;
    if (children) {
      children.forEach(visit);
      return;
    }
    const start = node.getStart(file);
    for (const { 0: comment, index } of text.slice(node.pos, start).matchAll(/\/\/.*|\/\*[\s\S]*?\*\//g))
      styles.fill(/#pragma\s+homp/i.test(comment) ? "p" : "c", node.pos + index, node.pos + index + comment.length);
    styles.fill(styleOf(node), start, node.end);
  };
  visit(file);

  const starts = file.getLineStarts();
  return (line) => {
    const start = starts[line - 1];
    const whole = text.slice(start, starts[line]).trimEnd();
    const end = start + Math.min(whole.length, LONGEST_LINE);
    const pieces: Content[] = [];
    for (let from = start, to = start; from < end; from = to) {
      while (to < end && styles[to] === styles[from]) to++;
      const piece = text.slice(from, to).toWellFormed();
      pieces.push(styles[from] ? html`<i class="${styles[from]}">${piece}</i>` : piece);
    }
    return [pieces, whole.length > LONGEST_LINE && html`<i class="c"> …</i>`];
  };
}

/** The style sheet's names: a keyword, a number or a string. A comment is `c`, and a directive `p`. */
function styleOf({ kind }: ts.Node): string | undefined {
  if (kind >= SyntaxKind.FirstKeyword && kind <= SyntaxKind.LastKeyword) return "k";
  if (kind === SyntaxKind.NumericLiteral || kind === SyntaxKind.BigIntLiteral) return "n";
  return kind >= SyntaxKind.FirstLiteralToken && kind <= SyntaxKind.LastTemplateToken ? "s" : undefined;
}
