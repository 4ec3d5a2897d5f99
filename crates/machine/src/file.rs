//! A machine file as it is written. The doc comments here are the descriptions in the published schema.

use serde::{Deserialize, Serialize};

use crate::device::DeviceSection;
use crate::timing::TimingSection;

/// Declares a JSON object. Absent keys stay absent when it is written out again, and unused ones are dropped.
macro_rules! section {
    ($(
        $(#[$about:meta])*
        $name:ident {
            required { $($(#[$required_about:meta])* $required:ident: $required_type:ty,)* }
            optional { $($(#[$optional_about:meta])* $optional:ident: $optional_type:ty,)* }
            unused { $($unused:ident),* }
        }
    )*) => {$(
        #[derive(Clone, Debug, Default, Deserialize, Serialize)]
        #[serde(expecting = "an object")]
        #[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
        $(#[$about])*
        pub struct $name {
            $($(#[$required_about])* pub $required: $required_type,)*
            $(
                $(#[$optional_about])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $optional: Option<$optional_type>,
            )*
            $(
                /// A key of rocjitsu's, with no effect in wavetank.
                #[serde(skip_serializing)]
                #[cfg_attr(test, schemars(!skip_serializing))]
                #[expect(dead_code, reason = "declared so that the key is not reported as unknown")]
                $unused: Option<serde_json::Value>,
            )*
        }
    )*};
}
pub(crate) use section;

section! {
    /// A GPU for wavetank to simulate, in rocjitsu's format.
    #[cfg_attr(test, schemars(title = "wavetank machine file"))]
    MachineFile {
        required {
            vm: Vm,
            topology: Topology,
        }
        optional {
            /// Where an editor finds this schema.
            #[serde(rename = "$schema")]
            schema: String,
            /// The version of wavetank's reading of the format. The default, and the only one, is 1.
            format_version: u32,
            /// The default for `--threads`. Absent or 0 means all cores.
            num_threads: u32,
            /// A limit on each dispatch, in cycles of the shader clock. It applies only with `--max-ticks file`.
            max_ticks: u64,
            /// `functional`, the default, or `clocked`, which is the same as `--timing`.
            exec_mode: String,
            timing: TimingSection,
        }
        unused {
            cpu_dispatch_threads, async_helper_threads, cpu_thread_budget, thread_allocations, plugins,
            require_all_plugins, sinks, wait_checking, diagnostics, arithmetic, statistics, system, local_node,
            dbt_guest
        }
    }

    /// The architecture, and what the runtime is told.
    Vm {
        required {
            /// `cdna1` to `cdna4`, or `gcn5`. `cdna5` and `rdna1` to `rdna4` can be shown but not run.
            arch: String,
        }
        optional {
            /// The processor, such as `gfx942`. It must belong to `arch` and agree with `gfx_target_version`.
            target: String,
            gpu: Gpu,
        }
        unused { programs }
    }

    /// The GPUs of the machine.
    Gpu {
        required {}
        optional {
            /// How many such GPUs there are. The default is 1.
            num_gpus: u32,
            device: DeviceSection,
        }
        unused { pci, num_xcds, num_iods, xcd, memory }
    }

    /// The parts of one GPU, and how they are connected.
    Topology {
        required {
            root: Node,
        }
        optional {
            links: Vec<LinkRule>,
        }
        unused {}
    }

    /// A component, or a run of like components.
    Node {
        required {
            /// A name, with at most one range: `xcd[0:8]` stands for `xcd0` to `xcd7`, each with all the children.
            name: String,
        }
        optional {
            /// The default is `composite`, a plain group.
            #[serde(rename = "type")]
            #[cfg_attr(test, schemars(with = "Option<crate::Kind>"))]
            kind: String,
            /// For a `compute_unit`: `num_wf_slots`, `sgprs_per_wf`, `vgprs_per_wf`, `lds_size_kb`.
            /// For an `iod`: `num_hbm_stacks`.
            config: Vec<Setting>,
            children: Vec<Node>,
        }
        unused { ports }
    }

    /// One parameter of a component.
    Setting {
        required {
            key: String,
            /// rocjitsu takes only a string here.
            #[cfg_attr(test, schemars(extend("type" = ["string", "integer"])))]
            value: serde_json::Value,
        }
        optional {}
        unused {}
    }

    /// One link from `src` to `dst`, or many from a `pattern`.
    LinkRule {
        required {}
        optional {
            /// `source -> destination`. Each is a dotted path from below the root to a port,
            /// and each `[expression]` in it turns into its value.
            pattern: String,
            /// The source, where there is no `pattern`.
            src: String,
            /// The destination, where there is no `pattern`.
            dst: String,
            /// Nested loops over the pattern, the outermost first.
            for_ranges: Vec<Loop>,
            /// Keeps the combinations of loop variables for which it is not 0.
            where_expr: String,
            /// In ticks. The default is 1.
            latency: u64,
        }
        unused { weight }
    }

    /// A loop variable and its values.
    Loop {
        required {
            var_name: String,
            /// One past the last value.
            end: i32,
        }
        optional {
            /// The first value. The default is 0.
            start: i32,
        }
        unused {}
    }
}
