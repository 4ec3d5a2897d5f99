//! The stretches of instructions between `LLVM-MCA-BEGIN` and `LLVM-MCA-END` comments.

use std::collections::BTreeMap;
use std::ops::Range;

use wavetank_isa::suggestion;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// `None` for the whole of a file with no markers. It may be empty.
    pub name: Option<String>,
    pub instructions: Range<usize>,
}

#[derive(Default)]
pub(super) struct Regions {
    all: Vec<Region>,
    /// By name, their places in `all`.
    open: BTreeMap<String, usize>,
}

impl Regions {
    /// Takes a comment that stands after `count` instructions.
    pub fn mark(&mut self, comment: &str, count: usize) -> Result<(), String> {
        if let Some(name) = comment.strip_prefix("LLVM-MCA-BEGIN") {
            self.begin(name.trim(), count)
        } else if let Some(name) = comment.strip_prefix("LLVM-MCA-END") {
            self.end(name.trim(), count)
        } else {
            Err("the markers are `LLVM-MCA-BEGIN` and `LLVM-MCA-END`".into())
        }
    }

    fn begin(&mut self, name: &str, count: usize) -> Result<(), String> {
        match self.open.insert(name.into(), self.all.len()) {
            Some(_) if name.is_empty() => return Err("a region with no name is already open; name one of them".into()),
            Some(_) => return Err(format!("a region named `{name:.60}` is already open")),
            None => self.all.push(Region { name: Some(name.into()), instructions: count..count }),
        }
        Ok(())
    }

    fn end(&mut self, name: &str, count: usize) -> Result<(), String> {
        if name.is_empty() && self.all.is_empty() {
            self.begin("", 0)?;
        }
        let is_plain = name.is_empty() && self.open.len() == 1;
        let place = if is_plain { self.open.pop_first().map(|(_, place)| place) } else { self.open.remove(name) };
        let place = place.ok_or_else(|| match name {
            _ if self.open.is_empty() => "no region is open".into(),
            "" => "several regions are open; name the one that ends here".into(),
            _ => {
                let nearest = suggestion(name, self.open.keys().map(String::as_str));
                format!("no open region is named `{name:.60}`{nearest}")
            }
        })?;
        self.all[place].instructions.end = count;
        Ok(())
    }

    /// Those that have instructions, in the order that they begin.
    pub fn finish(mut self, count: usize) -> Vec<Region> {
        self.open.values().for_each(|&place| self.all[place].instructions.end = count);
        if self.all.is_empty() {
            self.all.push(Region { name: None, instructions: 0..count });
        }
        self.all.retain(|region| !region.instructions.is_empty());
        self.all
    }
}
