//! The ways in which people name a kernel.

/// How fully `wanted` names a symbol, if it does at all: the lower, the fuller. Spaces make no difference.
///
/// It may be the symbol, or its source name with or without namespaces, template arguments and parameters.
pub fn name_rank(symbol: &str, demangled: &str, wanted: &str) -> Option<usize> {
    let compact = |text: &str| text.replace(' ', "");
    let (wanted, usual) = (compact(wanted), spellings(demangled));
    let rank = [symbol].into_iter().chain(usual).position(|spelling| compact(spelling) == wanted);
    rank.or_else(|| is_part(&compact(demangled), &wanted).then_some(usual.len() + 1))
}

/// Whether `wanted` runs from the start of a scope to the end, or to a list of arguments.
fn is_part(name: &str, wanted: &str) -> bool {
    let mut depth = 0;
    let after_scopes = name.char_indices().filter_map(|(at, character)| {
        depth += i64::from("(<".contains(character)) - i64::from(")>".contains(character));
        (depth == 0 && character == ':').then_some(at + 1)
    });
    let mut rests = [0].into_iter().chain(after_scopes).filter_map(|start| name[start..].strip_prefix(wanted));
    rests.any(|rest| rest.is_empty() || rest.starts_with(['(', '<']))
}

/// From fullest to shortest: `ns::fill<int>(int*)`, `ns::fill<int>`, `ns::fill`, `fill<int>` and `fill`.
fn spellings(demangled: &str) -> [&str; 5] {
    let (function, _) = split_last_group(demangled, ')');
    let (template, _) = split_last_group(function, '>');
    let unqualified = template.rfind("::").map_or(0, |at| at + 2);
    [demangled, function, template, &function[unqualified..], &template[unqualified..]]
}

pub fn parameter_types(demangled: &str) -> Vec<&str> {
    let mut depth = 0;
    let types = split_last_group(demangled, ')').1.split(|character| {
        depth += nesting(character);
        character == ',' && depth == 0
    });
    types.map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// If `text` ends with `closer`: what comes before that bracket's partner, and what lies between the two.
fn split_last_group(text: &str, closer: char) -> (&str, &str) {
    let mut depth = -1;
    let split = text.strip_suffix(closer).and_then(|open| {
        open.rsplit_once(|character| {
            depth += nesting(character);
            depth == 0
        })
    });
    split.unwrap_or((text, ""))
}

fn nesting(character: char) -> i64 {
    i64::from("(<[{".contains(character)) - i64::from(")>]}".contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NESTED: &str = "a::b<std::pair<int, char> >(std::pair<int, char>*, void (*)(int, int), unsigned long long)";

    #[test]
    fn brackets_hide_their_commas_and_colons() {
        assert_eq!(parameter_types(NESTED), ["std::pair<int, char>*", "void (*)(int, int)", "unsigned long long"]);
        assert_eq!(spellings(NESTED)[1..], ["a::b<std::pair<int, char> >", "a::b", "b<std::pair<int, char> >", "b"]);
        assert_eq!(spellings("plain"), ["plain"; 5]);
    }

    #[test]
    fn fuller_names_rank_first() {
        let rank = |wanted| name_rank("_Zf", "a::b::f<int>(int*, char)", wanted);
        let names = ["_Zf", "a::b::f<int>(int *,char)", "a::b::f<int>", "a::b::f", "f<int>", "f", "b::f"];
        assert_eq!(names.map(rank), [0, 1, 2, 3, 4, 5, 6].map(Some));
        assert_eq!(rank("f<int>(int*, char)"), Some(6));
        assert_eq!(["a", "a::b", "f<char>", "int", ""].map(rank), [None; 5]);
    }
}
