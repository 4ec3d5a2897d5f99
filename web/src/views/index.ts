import type { FunctionComponent } from "preact";
import type { ViewProps } from "../selection";
import { Channels } from "./channels";
import { Comparison } from "./comparison";
import { Dispatches, Kernels } from "./lists";
import { Instructions } from "./instructions";
import { Memory } from "./memory";
import { Metrics } from "./metrics";
import { Occupancy } from "./occupancy";
import { Overview } from "./overview";
import { Recording } from "./recording";
import { Roofline } from "./roofline";
import { Source } from "./source";
import { Timeline } from "./timeline";

export interface View {
  key: string;
  title: string;
  /** The heading of the section of the menu that starts here. */
  section?: string;
  Component: FunctionComponent<ViewProps>;
}

export const VIEWS: [View, ...View[]] = [
  { key: "overview", title: "Overview", Component: Overview },
  { key: "comparison", title: "Comparison", Component: Comparison },
  { key: "roofline", title: "Roofline", section: "Kernel", Component: Roofline },
  { key: "memory", title: "Memory", Component: Memory },
  { key: "occupancy", title: "Occupancy", Component: Occupancy },
  { key: "instructions", title: "Instructions", Component: Instructions },
  { key: "source", title: "Source", Component: Source },
  { key: "channels", title: "L2 channels", Component: Channels },
  { key: "metrics", title: "Metrics", Component: Metrics },
  { key: "timeline", title: "Timeline", section: "Program", Component: Timeline },
  { key: "kernels", title: "Kernels", Component: Kernels },
  { key: "dispatches", title: "Dispatches", Component: Dispatches },
  { key: "recording", title: "Recording", Component: Recording },
];
