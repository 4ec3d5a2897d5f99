//! Works out one row of the table from how LLVM's text changes when the bits of an instruction do.

use super::disassembler::{Candidate, Disassembler, PADDING, Text};
use super::forms::{Field, Form, V0, bit};

const M0: u64 = 124;
const EXEC: u64 = 126;
const INVERSE_TWO_PI: u64 = 248;
const LDS_DIRECT: u64 = 254;
const LITERAL: u64 = 255;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub mnemonic: String,
    pub form: &'static str,
    pub opcode: u64,
    pub operands: String,
    pub modifiers: String,
    pub fixed: String,
    /// Its two scheduling columns, once they are known.
    pub schedule: String,
}

/// A field that the opcode uses, and the register that we put in it.
struct Used<'a> {
    field: &'a Field,
    code: u64,
    context: u64,
}

struct Prober<'a, 'b> {
    form: &'a Form,
    llvm: &'a mut Disassembler<'b>,
    mnemonic: String,
    /// A valid instance, with a different register in each field.
    word: u64,
}

/// The row, and an example of it. `None` if there is no such opcode, or if LLVM has yet to answer what the next step depends on.
pub fn describe(form: &Form, opcode: u64, llvm: &mut Disassembler) -> Option<(Row, Text)> {
    let open = llvm.open_questions();
    let answered = |llvm: &Disassembler| (llvm.open_questions() == open).then_some(());

    let variants = form.variants.iter().map(|variant| form.word(opcode) | variant);
    let decoded = variants.filter_map(|word| Some((word, llvm.ask(candidate(form, word))?)));
    let (word, text) = decoded.min_by_key(|(_, text)| text.complaints())?;
    let mut prober = Prober { form, llvm, mnemonic: text.mnemonic().to_owned(), word };

    let used: Vec<Used> = form.fields.iter().zip(1..).filter_map(|(field, n)| prober.find_use(field, 8 * n)).collect();
    answered(prober.llvm)?;
    prober.word = used.iter().fold(word, |word, used| used.field.set(word | used.context, used.code));
    let text = prober.ask(prober.word)?;

    let taken = used.iter().fold(0, |mask, used| mask | used.field.mask());
    let row = Row {
        operands: list(prober.operands(&text, &used)),
        modifiers: list(prober.modifiers(&text, taken)),
        fixed: prober.fixed_bits(taken),
        mnemonic: prober.mnemonic,
        form: form.name,
        opcode,
        schedule: String::new(),
    };
    Some((row, text))
}

fn candidate(form: &Form, word: u64) -> Candidate {
    match form.prefix {
        Some(prefix) => Candidate { bits: u128::from(prefix) | u128::from(word) << 64, bytes: 16 },
        None => Candidate { bits: word.into(), bytes: form.bytes },
    }
}

pub fn list(items: Vec<String>) -> String {
    if items.is_empty() { "-".to_owned() } else { items.join(",") }
}

/// Reads `v8` or `s[8:11]` as the bank, the first register and the count.
fn registers(operand: &str) -> Option<(char, u64, u64)> {
    let bank = operand.chars().next().filter(|bank| "vas".contains(*bank))?;
    let numbers = operand[1..].trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    Some((bank, first, last + 1 - first))
}

fn starts_at(operand: &str, code: u64) -> bool {
    registers(operand).is_some_and(|(_, first, _)| first == code % V0)
}

impl Prober<'_, '_> {
    fn ask(&mut self, word: u64) -> Option<Text> {
        self.llvm.ask(candidate(self.form, word)).filter(|text| text.mnemonic() == self.mnemonic)
    }

    fn ask_valid(&mut self, word: u64) -> Option<Text> {
        self.ask(word).filter(|text| text.complaints() == 0)
    }

    fn find_use<'f>(&mut self, field: &'f Field, register: u64) -> Option<Used<'f>> {
        let codes = [V0 + register, register];
        let mut trials = field.contexts.iter().flat_map(|&context| codes.map(|code| Used { field, code, context }));
        trials.find(|trial| {
            let text = self.ask(field.set(self.word, trial.code) | trial.context);
            text.is_some_and(|text| text.operands().any(|operand| starts_at(operand, register)))
        })
    }

    fn operands(&mut self, text: &Text, used: &[Used]) -> Vec<String> {
        let mut operands = Vec::new();
        let mut sources = 0;
        for (position, operand) in text.operands().enumerate() {
            let (role, shape) = if let Some(used) = used.iter().find(|used| starts_at(operand, used.code)) {
                (self.role(used.field), self.shape(used, position, operand))
            } else if operand == "vcc" {
                (if sources == 0 { "mask" } else { "src" }, "vcc".to_owned())
            } else if operand == format!("{PADDING:#x}") {
                ("src", "k:1".to_owned())
            } else if operand == "off" && self.form.name == "scratch" {
                ("vaddr", "v:1".to_owned())
            } else {
                continue;
            };
            if role == "src" {
                operands.push(format!("src{sources}:{shape}"));
                sources += 1;
            } else {
                operands.push(format!("{role}:{shape}"));
            }
        }
        operands
    }

    fn role(&self, field: &Field) -> &'static str {
        match field.role {
            "dst" if self.mnemonic.starts_with("v_cmp") => "mask",
            "data" if self.mnemonic.contains("store") || self.mnemonic.contains("atomic") => "src",
            "data" => "dst",
            role => role,
        }
    }

    /// The text of one operand of a valid instruction.
    fn operand(&mut self, word: u64, position: usize) -> Option<String> {
        Some(self.ask_valid(word)?.operands().nth(position)?.to_owned())
    }

    fn shape(&mut self, used: &Used, position: usize, operand: &str) -> String {
        let (bank, _, count) = registers(operand).unwrap_or_default();
        let (field, word) = (used.field, self.word);
        let agpr = self.operand(word | field.agpr_bit, position).is_some_and(|text| text.starts_with('a'));
        let scalar_field = bank == 's' || field.is_general();
        let constants = scalar_field && (field.holds_constants() || field.role == "soffset");
        let mut with = |code| self.operand(field.set(word, code), position);

        let odd = with(used.code + 1).is_some();
        let mut scalar = |code, name: &str| scalar_field && with(code).is_some_and(|text| text.starts_with(name));
        let sgpr = scalar(used.code % V0, "s");
        let (m0, exec) = (scalar(M0, "m0"), scalar(EXEC, "exec"));
        let lds_direct = constants && scalar(LDS_DIRECT, "src_lds_direct");
        let inline = if constants { with(INVERSE_TWO_PI) } else { None };
        let literal = inline.is_some() && self.form.bytes == 4;

        let accepts = [
            ('v', bank == 'v'),
            ('a', agpr),
            ('e', bank != 's' && !odd),
            ('s', sgpr),
            ('m', m0),
            ('x', exec),
            ('c', inline.is_some()),
            ('k', literal),
            ('l', lds_direct),
        ];
        let letters: String = accepts.iter().filter(|(_, accepted)| *accepted).map(|(letter, _)| letter).collect();
        let constants = match inline.as_deref() {
            Some("0x3118") => ":i16",
            Some("0.15915494309189532") if literal && self.literal(field, position, 0x3ff0_0000) == "1.0" => ":f64",
            Some("0.15915494309189532") => ":b64",
            Some(_) if literal => self.narrow_float(field, position),
            _ => "",
        };
        format!("{letters}:{count}{constants}")
    }

    fn literal(&mut self, field: &Field, position: usize, value: u64) -> String {
        let bits = (field.set(self.word, LITERAL) | value << 32).into();
        let text = self.llvm.ask(Candidate { bits, bytes: 8 });
        text.and_then(|text| text.operands().nth(position).map(str::to_owned)).unwrap_or_default()
    }

    /// LLVM writes `lit(...)` around a literal that an inline constant could have stood for, such as 1.0.
    fn narrow_float(&mut self, field: &Field, position: usize) -> &'static str {
        let [f16, bf16] = [0x3c00, 0x3f80].map(|one| self.literal(field, position, one).starts_with("lit("));
        let low_half_only = self.literal(field, position, 0x1234_0000).starts_with("lit(");
        match (f16, bf16, low_half_only) {
            (true, _, true) => ":f16",
            (true, _, false) => ":pk_f16",
            (_, true, true) => ":bf16",
            (_, true, false) => ":pk_bf16",
            _ => "",
        }
    }

    fn modifiers(&mut self, text: &Text, taken: u64) -> Vec<String> {
        let mut names = Vec::new();
        for modifier in self.form.modifiers.iter().filter(|modifier| taken & bit(modifier.bit) == 0) {
            let flipped = self.ask_valid(self.word ^ bit(modifier.bit));
            let shows = |text: &Text| text.after_mnemonic().contains(modifier.marker);
            if shows(text) || flipped.as_ref().is_some_and(shows) {
                names.push(modifier.name.to_owned());
            }
        }
        if text.has_suffix() {
            names.push("suffix".to_owned());
        }
        let by_name =
            [("_atomic_", "atomic"), ("_cmpswap", "compares"), ("_load_lds_", "to_lds"), ("_f8f6f4", "formats")];
        names.extend(by_name.iter().filter(|(part, _)| self.mnemonic.contains(part)).map(|(_, name)| name.to_string()));
        names
    }

    fn fixed_bits(&mut self, taken: u64) -> String {
        let free = (0..8 * self.form.bytes as u32).map(bit).filter(|bit| (self.form.unprobed | taken) & bit == 0);
        let mask: u64 = free.filter(|bit| self.ask_valid(self.word ^ bit).is_none()).sum();
        match (mask, self.word & mask) {
            (0, _) => "-".to_owned(),
            (_, 0) => format!("{mask:x}"),
            (_, value) => format!("{mask:x}={value:x}"),
        }
    }
}
