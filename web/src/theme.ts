import { useEffect, useMemo, useState } from "preact/hooks";
import { useParams } from "./state";

const systemDark = matchMedia("(prefers-color-scheme: dark)");

export function useTheme(): "light" | "dark" {
  const chosen = useParams().get("theme");
  const [dark, setDark] = useState(systemDark.matches);
  useEffect(() => {
    const follow = () => setDark(systemDark.matches);
    systemDark.addEventListener("change", follow);
    return () => systemDark.removeEventListener("change", follow);
  }, []);
  const theme = chosen === "light" || chosen === "dark" ? chosen : dark ? "dark" : "light";
  // Set during rendering, since charts read the tokens in the same pass.
  if (document.documentElement.dataset.theme !== theme) document.documentElement.dataset.theme = theme;
  return theme;
}

export type Colors = ReturnType<typeof readColors>;

function readColors() {
  const style = getComputedStyle(document.documentElement);
  const token = (name: string) => style.getPropertyValue(`--${name}`).trim();
  const numbered = (name: string, count: number) => Array.from({ length: count }, (_, n) => token(`${name}-${n}`));
  return {
    text: token("text"),
    muted: token("muted"),
    border: token("border"),
    grid: token("grid"),
    surface: token("surface"),
    raised: token("raised"),
    accent: token("accent"),
    baseline: token("baseline"),
    good: token("good"),
    warn: token("warn"),
    bad: token("bad"),
    font: token("font"),
    series: numbered("series", 8),
    /** From cold to hot. */
    heat: numbered("heat", 5),
  };
}

/** The tokens of theme.css as plain colours, for charts. */
export function useColors(): Colors {
  return useMemo(readColors, [useTheme()]);
}
