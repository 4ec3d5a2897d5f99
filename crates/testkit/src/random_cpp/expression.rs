//! Expressions. None has a side effect, so the order of evaluation does not matter.

use fastrand::Rng;

use super::types::{Type, pick};

// In these patterns `@` is an operand of the result's type, `#` a constant of it, `$` a `u32`, and `?` a condition.
#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "add(@, @)", "add(@, @)", "sub(@, @)", "sub(@, @)", "mul(@, @)", "add(mul(@, @), @)", "@ & @", "@ | @", "@ ^ @",
    "~@", "~(@ ^ @)", "@ & ~@", "shl(@, $)", "shr(@, $)", "add(shl(@, 2), @)", "rotate(@, $)", "funnel(@, @, $)",
    "field(@, #, #)", "blend(@, @, @)", "least(@, @)", "most(@, @)", "least(most(@, #), #)", "most(most(@, @), @)",
    "distance(@, @)", "magnitude(@)", "add_carry(@, @)", "sub_borrow(@, @)", "ones(@)", "leading(@)", "trailing(@)",
    "swap_bytes(@)", "?",
];
/// With 128 bits these are slow to compile, or call a library.
#[rustfmt::skip]
const NARROW_INTEGER: &[&str] = &[
    "quotient(@, @)", "modulo(@, @)", "quotient(@, #)", "modulo(@, #)", "mul_high(@, @)", "mul_or_first(@, @)",
    "add_sat(@, @)", "sub_sat(@, @)", "reverse(@)", "mul(shr(@, 9), shr(@, 12))",
];
#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "@ + @", "@ + @", "@ - @", "@ - @", "@ * @", "@ * @", "@ * @", "@ / @", "@ / @", "# / @", "-@", "fused(@, @, @)",
    "fused(@, @, @)", "fused(@, #, @)", "EACH(abs)(@)", "EACH(sqrt)(EACH(abs)(@))", "EACH(sqrt)(@)", "EACH(floor)(@)",
    "EACH(ceil)(@)", "EACH(trunc)(@)", "EACH(rint)(@)", "EACH(round)(@)", "minimum(@, @)", "maximum(@, @)",
    "saturate(@)", "least(@, @)", "most(@, @)", "with_sign(@, @)", "scale(@, $)", "?",
];
const COMPARISON: &[&str] = &["@ < @", "@ <= @", "@ > @", "@ >= @", "@ == @", "@ != @", "!(@ < @)", "!(@ >= @)"];
#[rustfmt::skip]
const FLOAT_TEST: &[&str] = &[
    "__builtin_isnan(@)", "__builtin_isfinite(@)", "__builtin_isnormal(@)", "__builtin_isunordered(@, @)",
    "__builtin_islessgreater(@, @)",
];
const LOGIC: &[&str] = &["? && ?", "? || ?", "? != ?", "? & !?", "$ & 1", "$ & 16"];

// In these `@` is a vector, and `#` one of shift counts.
const VECTOR: &[&str] =
    &["@", "EACH(min)(@, @)", "EACH(max)(@, @)", "EACH(add_sat)(@, @)", "EACH(sub_sat)(@, @)", "@ >> #", "@ ^ @"];
const UNSIGNED_VECTOR: &[&str] = &["@ + @", "@ - @", "@ * @", "@ * @ + @", "@ << #"];
const FLOAT_VECTOR: &[&str] = &["@ + @", "@ - @", "@ * @", "@ * -@", "@ / @", "EACH(abs)(@)"];

/// Something that can be read and assigned.
#[derive(Debug, Clone)]
pub(super) struct Place {
    pub name: String,
    pub of: Type,
    /// Whether all of a wave's lanes hold the same value, as far as the compiler can tell.
    pub uniform: bool,
    /// The length, for an array.
    pub elements: Option<u32>,
}

impl Place {
    pub fn scalar(name: String, of: Type) -> Self {
        Self { name, of, uniform: false, elements: None }
    }
}

pub(super) struct Scope {
    pub rng: Rng,
    pub places: Vec<Place>,
    /// The types that this function favours. With few, operations meet and the compiler combines them.
    pub palette: Vec<Type>,
    /// Whether only uniform places may be used, which makes work for the scalar unit.
    pub uniform: bool,
}

impl Scope {
    pub fn some_type(&mut self) -> Type {
        pick(&mut self.rng, &self.palette)
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn choose(&mut self, suits: impl Fn(&Place) -> bool) -> Option<Place> {
        let usable: Vec<&Place> =
            self.places.iter().filter(|place| (place.uniform || !self.uniform) && suits(place)).collect();
        self.rng.choice(usable).cloned()
    }

    /// A place that `suits`, with an index if it is an array.
    pub fn place(&mut self, suits: impl Fn(&Place) -> bool) -> Option<(String, Type)> {
        let place = self.choose(suits)?;
        let Some(elements) = place.elements else { return Some((place.name, place.of)) };
        let uniform_index = self.uniform || self.one_in(3);
        let index = self.choose(|place| place.elements.is_none() && (place.uniform || !uniform_index));
        let index = index.map_or_else(|| "item".to_owned(), |place| format!("u32(bits({}))", place.name));
        Some((format!("{}[{index} % {elements}]", place.name), place.of))
    }

    pub fn expression(&mut self, of: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(of);
        }
        let patterns = match (self.rng.u8(..16), of) {
            (0 | 1, _) => {
                let from = if self.rng.bool() { self.some_type() } else { Type::random(&mut self.rng) };
                return convert(&self.expression(from, depth - 1), from, of);
            }
            (2, _) => {
                let (condition, yes, no) = (self.condition(depth - 1), self.leaf(of), self.expression(of, depth - 1));
                return format!("({condition} ? {yes} : {no})");
            }
            (3, _) if self.one_in(3) => {
                let from = self.some_type();
                return format!("from_bits<{of}>(bits({}))", self.expression(from, depth - 1));
            }
            (_, Type::Float(_)) => FLOAT,
            (4..7, _) if of.bits() <= 64 => NARROW_INTEGER,
            _ => INTEGER,
        };
        format!("{of}({})", self.fill(patterns, of, depth - 1))
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let of = self.some_type();
        let patterns = match self.rng.u8(..8) {
            0 | 1 => LOGIC,
            2 if of.is_float() => FLOAT_TEST,
            _ => COMPARISON,
        };
        format!("bool({})", self.fill(patterns, of, depth))
    }

    /// A `vec<of, lanes>`.
    pub fn vector(&mut self, of: Type, lanes: usize, depth: u32) -> String {
        if depth == 0 {
            let elements: Vec<String> = (0..lanes).map(|_| self.leaf(of)).collect();
            return format!("vec<{of}, {lanes}>{{{}}}", elements.join(", "));
        }
        let patterns = match of {
            // The host's fused multiply-add of halves cannot be trusted.
            Type::Float(_) if of.bits() > 16 && self.one_in(4) => &["EACH(fma)(@, @, @)"],
            Type::Float(_) => FLOAT_VECTOR,
            Type::Integer { signed: false, .. } if !self.one_in(3) => UNSIGNED_VECTOR,
            Type::Integer { .. } => VECTOR,
        };
        let operand = |scope: &mut Self| {
            let depth = scope.rng.u32(..depth);
            scope.vector(of, lanes, depth)
        };
        let text: String = (pick(&mut self.rng, patterns).chars())
            .map(|symbol| match symbol {
                '@' => operand(self),
                '#' => format!("({} & {of}({}))", operand(self), of.bits() - 1),
                _ => symbol.to_string(),
            })
            .collect();
        let swizzle: String = (0..lanes).map(|_| pick(&mut self.rng, &['x', 'y', 'z', 'w'][..lanes])).collect();
        if self.one_in(3) { format!("({text}).{swizzle}") } else { format!("({text})") }
    }

    fn leaf(&mut self, of: Type) -> String {
        let place = match self.rng.u8(..8) {
            0 => None,
            1 => self.place(|_| true),
            _ => self.place(|place| place.of == of).or_else(|| self.place(|_| true)),
        };
        place.map_or_else(|| of.constant(&mut self.rng), |(name, from)| convert(&name, from, of))
    }

    fn fill(&mut self, patterns: &[&str], of: Type, depth: u32) -> String {
        let pattern = pick(&mut self.rng, patterns);
        let expand = |symbol: char| {
            let depth = self.rng.u32(..=depth);
            match symbol {
                '@' => self.expression(of, depth),
                '#' => of.constant(&mut self.rng),
                '$' => self.expression(Type::U32, 0),
                '?' => self.condition(0),
                _ => symbol.to_string(),
            }
        };
        pattern.chars().map(expand).collect()
    }
}

pub(super) fn convert(value: &str, from: Type, to: Type) -> String {
    if from == to {
        value.to_owned()
    } else if from.is_float() != to.is_float() && from.bits().max(to.bits()) == 128 {
        // Converting all 128 bits is slow to compile.
        format!("{to}(to<i64>({value}))")
    } else {
        format!("to<{to}>({value})")
    }
}
