import { useEffect, useErrorBoundary, useMemo, useRef, useState } from "preact/hooks";
import type { Report } from "./data";
import { Header } from "./Header";
import { Shortcuts } from "./Shortcuts";
import { type ViewProps, useSelection } from "./selection";
import { href, useParams } from "./state";
import { useTheme } from "./theme";
import { Spinner } from "./ui/controls";
import { Empty } from "./ui/Panel";
import { VIEWS, type View } from "./views";

function Navigation({ view, version }: { view: View; version: string }) {
  return (
    <nav aria-label="Views">
      <div class="brand" title={`wavetank ${version}`}>
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <rect width="24" height="24" rx="6" />
          <path d="M4 10q2.700-5 5.300 0t5.400 0 5.300 0M4 16q2.700-5 5.300 0t5.400 0 5.300 0" />
        </svg>
        wavetank
      </div>
      {VIEWS.map((each) => (
        <>
          {each.section && <h2>{each.section}</h2>}
          <a href={href({ view: each.key })} aria-current={each === view ? "page" : undefined}>
            {each.title}
          </a>
        </>
      ))}
    </nav>
  );
}

/** A fault in one view leaves the others usable. */
function Guarded({ view, props }: { view: View; props: ViewProps }) {
  const [error, retry] = useErrorBoundary((thrown) => console.error(thrown)) as [unknown, () => void];
  useEffect(() => (error ? retry() : undefined), [props]);
  return error ? <Empty why="This view could not be drawn." how={String(error)} /> : <view.Component {...props} />;
}

export function App({ report }: { report: Report }) {
  const key = useParams().get("view");
  const view = VIEWS.find((each) => each.key === key) ?? VIEWS[0];
  const { loading, ...props } = useSelection(report);
  const wanted = useMemo(() => ({ view, props }), [view, props.current, props.baseline]);

  // The old view stays until the spinner is painted and the new one's data is loaded.
  const [shown, setShown] = useState<typeof wanted | null>(null);
  useEffect(() => (loading ? undefined : setShown(wanted)), [wanted, loading]);
  const busy = shown !== wanted;
  const content = useMemo(() => shown && <Guarded key={shown.view.key} {...shown} />, [shown, useTheme()]);

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${view.title} · ${props.current.run.name} · wavetank`;
  }, [view, props.current.run]);

  return (
    <div class="shell">
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the view
      </button>
      <aside>
        <Navigation view={view} version={report.wavetank_version} />
        <Shortcuts view={view} current={props.current} />
      </aside>
      <Header {...props} />
      <main key={shown?.view.key} ref={main} tabIndex={-1} aria-busy={busy} data-view={shown?.view.key}>
        {content}
      </main>
      {busy && <Spinner label="Loading" />}
    </div>
  );
}
