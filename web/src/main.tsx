import { render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import "./theme.css";
import "./shell.css";
import "./ui/ui.css";
import { App } from "./App";
import type { Report } from "./data";
import { useChunk } from "./load";
import { useTheme } from "./theme";
import { Spinner } from "./ui/controls";
import { Empty } from "./ui/Panel";

function Loader() {
  const report = useChunk<Report>(0);
  return report ? <App report={report} /> : <Spinner label="Opening the report" />;
}

function Root() {
  useTheme();
  const [error] = useErrorBoundary() as [unknown, unknown];
  if (!error) return <Loader />;
  return <Empty why="This report cannot be shown." how={`${String(error)} Write it again with:`} command="wavetank analyze -p DIR --html FILE" />;
}

const root = document.getElementById("app") as HTMLElement;
root.replaceChildren();
render(<Root />, root);
