//! What a kernel's caller must pass, from its metadata and its mangled name.

use std::fmt;

use wavetank_object::{KernelMetadata, parameter_types};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Value,
    Pointer,
    /// An OpenCL `local` pointer, which points into dynamic LDS.
    Local {
        alignment: u32,
    },
    /// An image, sampler, pipe or queue.
    Unsupported(String),
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub kind: ParameterKind,
    pub offset: u32,
    pub size: u32,
    pub name: Option<String>,
    pub type_name: Option<String>,
}

/// An arithmetic type, by its size in bytes. Signedness is left out, since it changes no bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Integer(u32),
    Float(u32),
}

impl Number {
    pub fn size(self) -> u32 {
        let (Self::Integer(size) | Self::Float(size)) = self;
        size
    }

    fn named(type_name: &str) -> Option<Self> {
        let mut words =
            type_name.split(' ').filter(|word| !["", "const", "volatile", "unsigned", "signed"].contains(word));
        let number = match words.next()? {
            "bool" | "char" | "uchar" => Self::Integer(1),
            "short" | "ushort" => Self::Integer(2),
            "int" | "uint" => Self::Integer(4),
            "long" | "ulong" => Self::Integer(8),
            "half" | "__half" | "_Float16" => Self::Float(2),
            "float" => Self::Float(4),
            "double" => Self::Float(8),
            _ => return None,
        };
        words.all(|word| word == "long").then_some(number)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let class = if matches!(self, Self::Float(_)) { "float" } else { "integer" };
        write!(formatter, "{}-bit {class}", 8 * self.size())
    }
}

impl Parameter {
    /// Its type, if that is known to be a plain number.
    pub fn number(&self) -> Option<Number> {
        Number::named(self.type_name.as_ref()?)
    }

    /// The type that it points to, if that is known to be a plain number.
    pub fn pointee(&self) -> Option<Number> {
        Number::named(self.type_name.as_ref()?.strip_suffix('*')?)
    }
}

/// Such as "a pointer (`float* out`)".
impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.kind, self.number()) {
            (ParameterKind::Value, Some(number)) => write!(formatter, "one {number}")?,
            (ParameterKind::Value, None) => write!(formatter, "a value of {} bytes", self.size)?,
            (ParameterKind::Pointer, _) => write!(formatter, "a pointer")?,
            (ParameterKind::Local { .. }, _) => write!(formatter, "a local pointer")?,
            (ParameterKind::Unsupported(kind), _) => write!(formatter, "an OpenCL {}", kind.escape_debug())?,
        }
        let words: Vec<_> = [&self.type_name, &self.name].into_iter().flatten().map(String::as_str).collect();
        if words.is_empty() { Ok(()) } else { write!(formatter, " (`{}`)", words.join(" ").escape_debug()) }
    }
}

/// `None` if the metadata does not list them, as in much hand-written assembly.
pub(super) fn parameters(metadata: &KernelMetadata, demangled: &str) -> Option<Vec<Parameter>> {
    if metadata.arguments.is_empty() && metadata.kernarg_size > 0 {
        return None;
    }
    let explicit: Vec<_> = metadata.arguments.iter().filter(|argument| !argument.is_hidden()).collect();
    // HIP's metadata has no types, but its mangled names do.
    let mut types =
        Some(parameter_types(demangled)).filter(|types| types.len() == explicit.len()).into_iter().flatten();
    let parameters = explicit.into_iter().map(|argument| Parameter {
        kind: match argument.value_kind.as_str() {
            "by_value" => ParameterKind::Value,
            "global_buffer" => ParameterKind::Pointer,
            "dynamic_shared_pointer" => ParameterKind::Local { alignment: argument.pointee_align.unwrap_or(1).max(1) },
            other => ParameterKind::Unsupported(other.into()),
        },
        offset: argument.offset,
        size: argument.size,
        name: argument.name.clone().filter(|name| !name.contains(".coerce")),
        type_name: types.next().map(String::from).or_else(|| argument.type_name.clone()),
    });
    Some(parameters.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_numbers_are_recognised() {
        assert_eq!(Number::named("unsigned long long"), Some(Number::Integer(8)));
        assert_eq!(Number::named("float const"), Some(Number::Float(4)));
        for other in ["float4", "float __vector(4)", "float*", "long double", "Point"] {
            assert_eq!(Number::named(other), None);
        }
    }
}
