//! Declarations, statements and whole functions.

use fastrand::Rng;

use super::expression::{Place, Scope, convert};
use super::types::{Type, pick};
use super::{POOL, RESULTS, WORK_ITEMS};

/// How deep control flow nests.
const NESTING: usize = 3;

struct Writer {
    scope: Scope,
    text: String,
    indent: usize,
    names: u32,
    /// How many more statements to write.
    budget: u32,
    /// The types of `Record`'s fields. The first is also what callees take and return.
    fields: Vec<Type>,
    can_call: bool,
    in_loop: bool,
    /// Whether lanes may have parted. Assigning to a uniform place would then make it divergent.
    diverged: bool,
}

pub(super) fn function(name: &str, mut rng: Rng) -> String {
    let palette: Vec<Type> = (0..rng.u8(1..=3)).map(|_| Type::random(&mut rng)).collect();
    let mut writer = Writer {
        fields: (0..3).map(|_| pick(&mut rng, &palette)).collect(),
        scope: Scope { rng, places: Vec::new(), palette, uniform: false },
        text: String::new(),
        indent: 0,
        names: 0,
        budget: 0,
        can_call: false,
        in_loop: false,
        diverged: false,
    };
    writer.line(format!("namespace of_{name} {{"));
    if writer.scope.one_in(4) {
        writer.callees();
    }
    writer.kernel(name);
    writer.text + &format!("}}\nusing of_{name}::{name};\n\n")
}

impl Writer {
    fn line(&mut self, line: String) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.indent));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn braces(&mut self, head: String, body: impl FnOnce(&mut Self)) {
        let (places, diverged, in_loop) = (self.scope.places.len(), self.diverged, self.in_loop);
        self.line(format!("{head} {{"));
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.line("}".to_owned());
        self.scope.places.truncate(places);
        (self.diverged, self.in_loop) = (diverged, in_loop);
    }

    fn add_record(&mut self, access: &str) {
        let places = self.fields.iter().enumerate().map(|(index, of)| Place::scalar(format!("{access}m{index}"), *of));
        self.scope.places.extend(places);
    }

    /// Two of one signature, so that a call can choose between them.
    fn callees(&mut self) {
        let (of, second, third) = (self.fields[0], self.fields[1], self.fields[2]);
        self.line(format!("struct Record {{ {of} m0; {second} m1; {third} m2; }};"));
        for name in ["first", "second"] {
            self.braces(format!("CALLED Record {name}(Record copy, {of} *pointer, {of} value)"), |writer| {
                writer.add_record("copy.");
                writer.scope.places.extend(["(*pointer)", "value"].map(|name| Place::scalar(name.to_owned(), of)));
                (writer.budget, writer.diverged) = (2, true);
                writer.statements(2);
                writer.line("return copy;".to_owned());
            });
            self.can_call = true;
        }
    }

    fn input(&mut self, of: Type, index: &str) -> String {
        let start = of.pool() * POOL + self.scope.rng.usize(..POOL - WORK_ITEMS - 32);
        format!("from_bits<{of}>(in[{start} + {index}])")
    }

    fn kernel(&mut self, name: &str) {
        self.braces(format!("FUNCTION({name})"), |writer| {
            writer.declarations();
            let results = writer.scope.places.clone();
            assert!(results.len() <= RESULTS);
            writer.budget = 8;
            writer.statements(8);
            for (row, Place { name, elements, .. }) in results.into_iter().enumerate() {
                let out = format!("out[{} + ID]", row * WORK_ITEMS);
                writer.line(match elements {
                    Some(count) => {
                        format!("ROLLED for (u32 i = 0; i < {count}; i++) {out} = {out} * 31 + bits({name}[i]);")
                    }
                    None => format!("{out} = bits({name});"),
                });
            }
        });
    }

    fn declarations(&mut self) {
        let uniforms = self.scope.rng.usize(1..=3);
        for index in 0..5 {
            let (of, uniform) = (self.scope.palette[index % self.scope.palette.len()], index < uniforms);
            let name = self.name(if uniform { "s" } else { "v" });
            let input = self.input(of, if uniform { "group" } else { "ID" });
            self.line(format!("{of} {name} = {input};"));
            self.scope.places.push(Place { name, of, uniform, elements: None });
        }
        if self.scope.one_in(3) {
            let (of, name, count) =
                (self.scope.some_type(), self.name("a"), pick(&mut self.scope.rng, &[2, 3, 4, 7, 8, 20]));
            let declaration = match self.scope.one_in(4) {
                true => format!("SHARED {of} rows[ITEMS][{count}]; {of} *{name} = rows[item];"),
                false => format!("{of} {name}[{count}];"),
            };
            let input = self.input(of, "ID + i");
            self.line(format!("{declaration} for (u32 i = 0; i < {count}; i++) {name}[i] = {input};"));
            self.scope.places.push(Place { name, of, uniform: false, elements: Some(count) });
        }
        if self.can_call {
            let values: Vec<String> = self.fields.clone().into_iter().map(|of| self.scope.expression(of, 0)).collect();
            self.line(format!("Record record = {{{}}};", values.join(", ")));
            self.add_record("record.");
            self.call("record");
        }
    }

    fn statements(&mut self, most: u32) {
        self.statement();
        for _ in 1..most {
            if self.budget > 0 {
                self.statement();
            }
        }
    }

    fn body(&mut self) {
        let most = self.scope.rng.u32(1..=3);
        self.statements(most);
        if self.in_loop && self.scope.one_in(2) {
            self.scope.uniform = !self.diverged;
            let (condition, jump) = (self.scope.condition(0), pick(&mut self.scope.rng, &["break", "continue"]));
            self.line(format!("if ({condition}) {jump};"));
        }
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        self.scope.uniform = !self.diverged && self.scope.one_in(3);
        let can_nest = self.indent <= NESTING && self.budget > 0;
        match self.scope.rng.u8(..20) {
            0..3 if can_nest => self.branch(),
            3 | 4 if can_nest => self.repeat(),
            5 if can_nest => self.switch(),
            6 if !self.scope.uniform => self.pointer(),
            7 | 8 => self.vector(),
            9 if self.can_call && !self.scope.uniform => {
                self.call(if self.scope.places[0].uniform { "record" } else { "copy" });
            }
            _ => self.assign(),
        }
    }

    fn target(&mut self) -> (String, Type) {
        let uniform = self.scope.uniform;
        self.scope.place(|place| place.uniform == uniform).expect("there are places of both kinds")
    }

    /// Mostly keeps the old value in play, so that earlier statements are not dead.
    fn update(&mut self, target: &str, of: Type, value: &str) {
        let line = match (self.scope.rng.u8(..4), of.is_float()) {
            (0, _) => format!("{target} = {value};"),
            (1, false) => format!("{target} ^= {value};"),
            (_, false) => format!("{target} = add({target}, {value});"),
            (1, true) => format!("{target} -= {value};"),
            (_, true) => format!("{target} *= {value};"),
        };
        self.line(line);
    }

    fn assign(&mut self) {
        let (target, of) = self.target();
        let depth = self.scope.rng.u32(1..=3);
        let value = self.scope.expression(of, depth);
        self.update(&target, of, &value);
    }

    fn controlled(&mut self, head: String, uniform: bool) {
        self.braces(head, |writer| {
            writer.diverged |= !uniform;
            writer.body();
        });
    }

    fn branch(&mut self) {
        let (condition, uniform) = (self.scope.condition(1), self.scope.uniform);
        self.controlled(format!("if ({condition})"), uniform);
        if self.scope.rng.bool() {
            self.controlled("else".to_owned(), uniform);
        }
    }

    fn selector(&mut self, range: u32) -> String {
        let of = self.scope.some_type();
        format!("u32(bits({})) % {range}", self.scope.expression(of, 0))
    }

    fn repeat(&mut self) {
        let (counter, uniform) = (self.name("n"), self.scope.uniform);
        let trips = if self.scope.one_in(5) { "2".to_owned() } else { self.selector(7) };
        // The body may assign to its own copy of the counter.
        self.braces(format!("for (u32 trip = 0, trips = {trips}; trip < trips; trip++)"), |writer| {
            writer.line(format!("u32 {counter} = trip;"));
            writer.scope.places.push(Place { name: counter, of: Type::U32, uniform, elements: None });
            (writer.in_loop, writer.diverged) = (true, writer.diverged || !uniform);
            writer.body();
        });
    }

    fn switch(&mut self) {
        let (selector, uniform) = (self.selector(5), self.scope.uniform);
        self.braces(format!("switch ({selector})"), |writer| {
            writer.diverged |= !uniform;
            for label in ["case 0:", "case 1: case 3:", "default:"] {
                writer.braces(label.to_owned(), |writer| {
                    writer.statement();
                    if !writer.scope.one_in(3) {
                        writer.line("break;".to_owned());
                    }
                });
            }
        });
    }

    /// Of something that is not uniform. One of this type must be in scope.
    fn address(&mut self, of: Type) -> String {
        let place = self.scope.place(|place| place.of == of && !place.uniform);
        format!("&{}", place.expect("the type is that of a place").0)
    }

    fn pointer(&mut self) {
        let (name, (target, of)) = (self.name("p"), self.target());
        let (condition, other) = (self.scope.condition(0), self.address(of));
        self.line(format!("{of} *{name} = {condition} ? &{target} : {other};"));
        let value = self.scope.expression(of, 1);
        self.update(&format!("*{name}"), of, &value);
        self.scope.places.push(Place::scalar(format!("(*{name})"), of));
    }

    fn call(&mut self, record: &str) {
        let callee = match self.scope.rng.u8(..3) {
            _ if record == "copy" => "first".to_owned(),
            0 => format!("({} ? first : second)", self.scope.condition(0)),
            _ => pick(&mut self.scope.rng, &["first", "second"]).to_owned(),
        };
        let (pointer, value) = (self.address(self.fields[0]), self.scope.expression(self.fields[0], 0));
        self.line(format!("{record} = {callee}({record}, {pointer}, {value});"));
    }

    fn vector(&mut self) {
        let of = self.scope.some_type();
        if of.bits() > 64 {
            return self.assign();
        }
        let (name, lanes) = (self.name("w"), if of.bits() == 8 || self.scope.one_in(5) { 4 } else { 2 });
        let depth = self.scope.rng.u32(1..=2);
        let value = self.scope.vector(of, lanes, depth);
        self.line(format!("auto {name} = {value};"));
        for lane in 0..lanes {
            let (target, to) = self.target();
            self.update(&target, to, &convert(&format!("{of}({name}[{lane}])"), of, to));
        }
    }
}
