//! What the compiler says about each kernel, in the MessagePack note.

use serde::Deserialize;

use crate::error::{Error, Result};

/// The documented keys nest six deep.
const MAX_NESTING: usize = 32;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelMetadata>,
}

/// The keys of a kernel's metadata map. Sizes are in bytes; register counts are those in use, not those allocated.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct KernelMetadata {
    /// The descriptor's symbol.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    /// `init` and `fini` kernels run a program's constructors and destructors.
    #[serde(rename = ".kind")]
    pub kind: Option<String>,
    #[serde(rename = ".language")]
    pub language: Option<String>,
    /// The caller's arguments, then the hidden ones.
    #[serde(rename = ".args", default)]
    pub arguments: Vec<ArgumentMetadata>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_size: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_size: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_size: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub uses_dynamic_stack: bool,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".agpr_count", default)]
    pub agprs: u32,
    #[serde(rename = ".sgpr_spill_count", default)]
    pub sgpr_spills: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spills: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_workgroup_size: Option<[u32; 3]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct ArgumentMetadata {
    #[serde(rename = ".name")]
    pub name: Option<String>,
    /// As the source spells it. Only OpenCL compilers record it.
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// `by_value`, `global_buffer`, `dynamic_shared_pointer`, `hidden_block_count_x` and so on.
    #[serde(rename = ".value_kind")]
    pub value_kind: String,
    #[serde(rename = ".address_space")]
    pub address_space: Option<String>,
    /// The alignment that a `dynamic_shared_pointer` needs.
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
    /// `read_only`, `write_only` or `read_write`, where the compiler could tell.
    #[serde(rename = ".actual_access")]
    pub actual_access: Option<String>,
}

impl ArgumentMetadata {
    /// Whether the runtime supplies it, not the caller.
    pub fn is_hidden(&self) -> bool {
        self.value_kind.starts_with("hidden_")
    }
}

impl KernelMetadata {
    /// Every kernel that one note describes.
    pub fn parse_all(document: &[u8]) -> Result<Vec<Self>> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(document);
        reader.set_max_depth(MAX_NESTING);
        match Document::deserialize(&mut reader) {
            Ok(document) => Ok(document.kernels),
            Err(cause) => Err(Error::Damaged(format!("its metadata cannot be read ({cause})"))),
        }
    }
}
