import { useLayoutEffect, useRef } from "preact/hooks";
import type { Side } from "./selection";
import { navigate } from "./state";
import { useTheme } from "./theme";
import { VIEWS, type View } from "./views";

const KEYS = [
  ["] [", "Next and previous view"],
  ["j k", "Next and previous kernel"],
  ["/", "Search this view, or else the metrics"],
  ["t", "Light or dark theme"],
  ["?", "This list"],
  ["Tab Enter", "Reach and use any control"],
] as const;

function neighbour<T>(list: T[], item: T | null, step: number): T | undefined {
  return list.at(((item ? list.indexOf(item) : -1) + step) % list.length);
}

function search() {
  const box = document.querySelector<HTMLInputElement>("main input[type=search]");
  if (box) box.select();
  else navigate({ view: "metrics" });
}

export function Shortcuts({ view, current }: { view: View; current: Side }) {
  const help = useRef<HTMLDialogElement>(null);
  const other = useTheme() === "dark" ? "light" : "dark";
  const stepView = (step: number) => navigate({ view: neighbour(VIEWS, view, step)?.key ?? null });
  const stepKernel = (step: number) =>
    navigate({ kernel: neighbour(current.group.kernels, current.kernel, step)?.index ?? null, dispatch: null });
  const actions: Record<string, () => void> = {
    "]": () => stepView(1),
    "[": () => stepView(-1),
    j: () => stepKernel(1),
    k: () => stepKernel(-1),
    "/": search,
    t: () => navigate({ theme: other }),
    "?": () => help.current?.showModal(),
  };

  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const target = event.target as HTMLElement;
      const typing = target.matches("input, select");
      if (typing && event.key === "Escape") target.blur();
      // Many layouts need AltGr or Option to type a bracket.
      const chord = event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"));
      const action = actions[event.key];
      if (!action || typing || chord || event.defaultPrevented) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });

  return (
    <footer>
      <button class="quiet" onClick={actions.t}>
        {other === "dark" ? "Dark" : "Light"} theme
      </button>
      <button class="quiet" onClick={actions["?"]}>
        Keys
      </button>
      <dialog ref={help} aria-label="Keys">
        <h2>Keys</h2>
        <dl>
          {KEYS.map(([keys, meaning]) => (
            <>
              <dt>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{meaning}</dd>
            </>
          ))}
        </dl>
        <button onClick={() => help.current?.close()}>Close</button>
      </dialog>
    </footer>
  );
}
