/**
 * A call anywhere in a loop, however seldom it is made, keeps V8 from hoisting the loop's checks. So where a watched
 * loop's body is one `if`, the iterations that fail it get an inner loop of their own, which has no call.
 */
import { ts } from "ts-morph";
import { type FileEdits, Layer, RUNTIME } from "../../edits/source-edits.ts";

/** A function could capture an iteration's own copy of the counter, which the inner loop doesn't make. */
function makesFunction(node: ts.Node): boolean {
  return ts.isFunctionLike(node) || ts.isClassLike(node) || ts.forEachChild(node, makesFunction) === true;
}

/** It evaluates just what the original does, in the same order. */
export function scanFilter(loop: ts.Node, file: FileEdits, skippedIn: readonly ts.Node[]): void {
  if (!ts.isForStatement(loop)) return;
  const { condition, incrementor, statement } = loop;
  const [filter, ...others] = ts.isBlock(statement) ? statement.statements : [statement];
  if (!condition || !incrementor || !filter || others.length > 0) return;
  if (!ts.isIfStatement(filter) || filter.elseStatement) return;
  if ([condition, incrementor, filter.expression].some(makesFunction)) return;
  // esbuild refuses a `continue` to the outer of two labels.
  const ownLabel = ts.isLabeledStatement(loop.parent) ? loop.parent.label.getText() : undefined;
  const label = ownLabel ?? `${RUNTIME}_scan${loop.getStart()}`;
  const next = `{ (${incrementor.getText()}); if (!(${condition.getText()})) break ${label}; }`;
  if (/[\n\r\u2028\u2029]/.test(next)) return;

  file.unlessEdited(condition.getStart(), loop.end, [filter.expression, filter.thenStatement], () => {
    const [keyword, , , close] = filter.getChildren().filter((child) => !ts.isJSDoc(child));
    if (!ownLabel) file.wrap(loop, Layer.parts, `${label}: `, "", skippedIn);
    file.wrap(filter, Layer.parts, "{ ", " }", skippedIn);
    file.replace(keyword.getStart(), keyword.end, "while (!", skippedIn);
    file.replace(close.getStart(), close.end, `)) ${next}`, skippedIn);
  });
}
