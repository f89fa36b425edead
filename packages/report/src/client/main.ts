/** The page's script. All but the timeline can be read without it. */
import { Timeline } from "./timeline.ts";

const frame = document.querySelector<HTMLElement>(".timeline");
const data = document.getElementById("timeline-data")?.textContent;
const timeline = frame && data ? new Timeline(frame, JSON.parse(data)) : undefined;
for (const button of document.querySelectorAll<HTMLElement>("[data-zoom]"))
  button.addEventListener("click", () => timeline?.zoom(Number(button.dataset.zoom)));

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => timeline?.draw());
document.getElementById("theme")?.addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  timeline?.draw();
});

const filter = document.querySelector<HTMLInputElement>("#source input");
filter?.addEventListener("input", () => {
  document.querySelector("#source > .rest")?.setAttribute("open", "");
  for (const file of document.querySelectorAll<HTMLElement>(".file"))
    file.hidden = !file.querySelector("code")?.textContent?.toLowerCase().includes(filter.value.toLowerCase());
});

/** A link may lead into a file that is folded or filtered away. */
function revealTarget(): void {
  const target = document.getElementById(location.hash.slice(1));
  if (!target?.matches(".line")) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null)
    Object.assign(fold, { open: true, hidden: false });
  target.scrollIntoView();
}
addEventListener("hashchange", revealTarget);
revealTarget();
