//! The ways in which a line of a listing can grow and break no caller.

use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub enum Language {
    Rust,
    Python,
    Command,
    C,
}

impl Language {
    /// Whether a line that is no longer printed lives on in one that is.
    pub fn honours(self, listed: &str, printed: &BTreeSet<&str>) -> bool {
        printed.iter().any(|line| match self {
            Self::Rust => extends_declaration(listed, line),
            Self::Python => extends_signature(listed, line) || extends_dataclass(listed, line, printed),
            Self::Command | Self::C => false,
        })
    }
}

const NON_EXHAUSTIVE: &str = "#[non_exhaustive]";
const PROVIDED_BODY: &str = "{ ... }";

/// Rustdoc's remarks, which come and go with the members. Of two that start alike, the longer is first.
const HEADINGS: &[&str] = &["// Required methods", "// Required method", "// Provided methods", "// Provided method"];
const HIDDEN_MEMBERS: &[&str] = &["// some variants omitted", "/* private fields */"];

/// For a trait, an enum, a struct, or a variant with fields.
fn extends_declaration(old: &str, new: &str) -> bool {
    let (Some((head, old)), Some((new_head, new))) = (enclosed(old, '{', '}'), enclosed(new, '{', '}')) else {
        return false;
    };
    if head != new_head {
        return false;
    }
    if head.split(' ').any(|word| word == "trait") {
        let (old, new) = (without(HEADINGS, old), without(HEADINGS, new));
        let is_provided = |member: &str| member.ends_with(PROVIDED_BODY);
        return keeps(&split(&old, &[';', '}']), &split(&new, &[';', '}']), str::eq, is_provided);
    }
    let may_grow = head.contains(NON_EXHAUSTIVE);
    let remarks = if may_grow { HIDDEN_MEMBERS } else { &[] };
    let (old, new) = (without(remarks, old), without(remarks, new));
    let is_same = |old: &str, new: &str| old == new || extends_declaration(old, new);
    keeps(&split(&old, &[',']), &split(&new, &[',']), is_same, |_| may_grow)
}

fn without(remarks: &[&str], body: &str) -> String {
    let mut body = body.to_owned();
    for remark in remarks {
        body = body.replace(remark, "");
    }
    body
}

fn extends_signature(old: &str, new: &str) -> bool {
    let (Some((name, old)), Some((new_name, new))) = (enclosed(old, '(', ')'), enclosed(new, '(', ')')) else {
        return false;
    };
    let (old, new) = (split(old, &[',']), split(new, &[',']));
    let (old_places, new_places) = (positional(&old), positional(&new));
    // A new place would take the first of the arguments that `*args` gets.
    let takes_any_number = old.get(old_places.len()).is_some_and(|next| *next != "*" && !next.starts_with("**"));
    name == new_name
        && new_places.starts_with(old_places)
        && (new_places == old_places || !takes_any_number)
        && keeps(&old, &new, str::eq, |parameter| parameter == "*" || parameter.contains('='))
}

fn positional<'a>(parameters: &'a [&'a str]) -> &'a [&'a str] {
    &parameters[..parameters.iter().take_while(|parameter| !parameter.starts_with('*')).count()]
}

/// The line of `__init__` shows whether the new fields have defaults. A named tuple has no such line, and cannot grow,
/// since callers unpack it.
fn extends_dataclass(old: &str, new: &str, printed: &BTreeSet<&str>) -> bool {
    let class = old.split(' ').next().unwrap_or_default();
    new.strip_prefix(old).is_some_and(|fields| fields.starts_with(' '))
        && printed.iter().any(|line| line.starts_with(&format!("{class}.__init__(")))
}

/// Whether `new` has all of `old` in the same order, and beside that only what may be added.
fn keeps(old: &[&str], new: &[&str], is_same: impl Fn(&str, &str) -> bool, may_add: impl Fn(&str) -> bool) -> bool {
    let mut missing = old.iter().peekable();
    for member in new {
        if missing.next_if(|old| is_same(old, member)).is_none() && !may_add(member) {
            return false;
        }
    }
    missing.peek().is_none()
}

/// What comes before the first `open`, and what lies between that and a `close` at the very end.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    text.strip_suffix(close)?.split_once(open)
}

/// Cuts after each of `ends` that is outside of brackets and strings. Commas are left out.
fn split<'a>(text: &'a str, ends: &[char]) -> Vec<&'a str> {
    let (mut members, mut start) = (Vec::new(), 0);
    let (mut depth, mut open_quote, mut previous) = (0, None, ' ');
    for (place, sign) in text.char_indices() {
        match sign {
            _ if open_quote == Some(sign) && previous != '\\' => open_quote = None,
            _ if open_quote.is_some() => {}
            // After anything else, it starts a lifetime.
            '\'' | '"' if previous == '=' => open_quote = Some(sign),
            '>' if previous == '-' => {}
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' => depth -= 1,
            _ => {}
        }
        if depth == 0 && open_quote.is_none() && ends.contains(&sign) {
            members.push(&text[start..=place]);
            start = place + 1;
        }
        previous = sign;
    }
    members.push(&text[start..]);
    members.iter().map(|member| member.trim_end_matches(',').trim()).filter(|member| !member.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::Language::{self, Command, Python, Rust};

    /// Each case is put in the place of the `@` in `frame`.
    fn check(language: Language, frame: &str, old: &str, accepted: &[&str], refused: &[&str]) {
        let honours = |new: &str| language.honours(&frame.replace('@', old), &[&*frame.replace('@', new)].into());
        for new in accepted {
            assert!(honours(new), "{old} -> {new} is refused");
        }
        for new in refused {
            assert!(!honours(new), "{old} -> {new} is accepted");
        }
    }

    #[test]
    fn an_enum_gains_variants_only_if_it_is_non_exhaustive() {
        let old = "A, B { x: u8, },";
        let grown = ["A, B { x: u8, }, C(u8, u8),", "A, C, B { x: u8, },"];
        let changed = ["A,", "B { x: u8, }, A,", "A(u8), B { x: u8, },", "A, B { x: u8, y: u8, },"];
        check(Rust, "a::E: #[non_exhaustive]pub enum E { @ }", old, &grown, &changed);
        check(Rust, "a::E: pub enum E { @ }", old, &[], &grown);

        let frame = "a::E: pub enum E { #[non_exhaustive] B { @ }, }";
        check(Rust, frame, "x: u8,", &["x: u8, y: u8,"], &["y: u8,", "x: u8, }, C { y: u8,"]);
    }

    #[test]
    fn a_struct_gains_fields_only_if_it_is_non_exhaustive() {
        let old = "pub f: fn() -> u8, pub m: Map<A, B>,";
        let grown = [
            "pub f: fn() -> u8, pub n: &'static str, pub m: Map<A, B>,",
            "pub f: fn() -> u8, pub m: Map<A, B>, /* private fields */",
        ];
        let changed = ["pub f: fn() -> u8, pub m: Map<A, X, B>,", "pub f: fn() -> u8, /* private fields */"];
        check(Rust, "a::S: #[non_exhaustive]pub struct S { @ }", old, &grown, &changed);
        check(Rust, "a::S: pub struct S { @ }", old, &[], &grown);
    }

    #[test]
    fn the_item_must_be_the_same() {
        let others = ["b::S: #[non_exhaustive]pub struct S", "a::S: #[non_exhaustive]pub struct S<T>"];
        check(Rust, "@ { pub x: u8, }", "a::S: #[non_exhaustive]pub struct S", &[], &others);
        check(Python, "@", "m.f(a)", &[], &["m.g(a, b=1)"]);
    }

    #[test]
    fn a_trait_gains_only_provided_methods() {
        let frame = "a::T: pub trait T: 'static { type S; // Required method fn f(&self) -> [u8; 2]; @ }";
        let old = "// Provided method fn g(&self) { ... }";
        let grown = ["// Provided methods fn h<'a>(&'a self) -> u8 { ... } fn g(&self) { ... }"];
        let changed = ["fn h(&self); fn g(&self) { ... }", "fn g(&mut self) { ... }", "fn g(&self);", "type U;", ""];
        check(Rust, frame, old, &grown, &changed);
        check(Rust, frame, "", &[old], &["fn g(&self);"]);
    }

    #[test]
    fn a_function_gains_only_parameters_with_defaults_that_move_no_other() {
        let grown = ["a, b=(1, 2), c=', d'", "a, b=(1, 2), *, c=None"];
        let changed = ["a, c=0, b=(1, 2)", "a, b=(1, 3)", "a, b=(1, 2), *, c", "a, *, b=(1, 2)", "a, b=(1, 2), /", "a"];
        check(Python, "m.f(@)", "a, b=(1, 2)", &grown, &changed);
        let grown = ["a, b=0, *, k=1, **options", "a, *, j=0, k=1, **options"];
        check(Python, "m.f(@)", "a, *, k=1, **options", &grown, &["a, *, k=1", "a, *, j=0, **options"]);
        check(Python, "m.f(@)", "a, *args", &["a, *args, k=1"], &["a, b=0, *args"]);
    }

    #[test]
    fn a_dataclass_gains_fields_at_the_end() {
        let honours = |old, new| Python.honours(old, &[new, "m.C.__init__(self, a=0, b=0)"].into());
        assert!(honours("m.C a", "m.C a b") && honours("m.C", "m.C a"));
        assert!(!honours("m.C a", "m.C b a") && !honours("m.C a", "m.C ab"));
        assert!(!honours("m.Tuple a", "m.Tuple a b"));
    }

    #[test]
    fn an_option_of_the_command_cannot_grow() {
        check(Command, "recfeed pack @", "--quiet", &[], &["--quiet <LEVEL>"]);
    }
}
