//! Checks that the modules of a crate do not import each other in a circle.
//!
//! Only siblings are compared, each with all that is below it. So a module may use what its parent defines.

mod modules;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::layers;
use crate::shell::root;
use modules::{Mention, ModulePath, Modules};

/// For each module, the siblings that it uses, and the first import of each.
type Edges<'a> = BTreeMap<ModulePath, BTreeMap<ModulePath, &'a Mention>>;

pub fn check() -> Result<()> {
    let mut count = 0;
    for crate_root in layers::crate_roots()? {
        for circle in circles(&crate_root, root())? {
            eprintln!("{circle}");
            count += 1;
        }
    }
    ensure!(count == 0, "modules import each other in {count} circles");
    Ok(())
}

/// Describes circles until each edge that lies on one is shown. Files are named relative to `base`.
fn circles(crate_root: &Path, base: &Path) -> Result<Vec<String>> {
    let modules = Modules::read(crate_root)?;
    let edges = edges(&modules);
    let mut circles = Vec::new();
    let mut shown = BTreeSet::new();
    for (user, used) in edges.iter().flat_map(|(user, used)| used.keys().map(move |used| (user, used))) {
        if shown.contains(&(user, used)) {
            continue;
        }
        let Some(way_back) = shortest_way(&edges, used, user) else { continue };
        let circle = [vec![user], way_back].concat();
        let mut text = circle.iter().map(|module| module.join("::")).collect::<Vec<_>>().join(" -> ");
        for step in circle.windows(2) {
            shown.insert((step[0], step[1]));
            let Mention { path, file, line } = edges[step[0]][step[1]];
            let file = file.strip_prefix(base).unwrap_or(file).display().to_string().replace('\\', "/");
            text += &format!("\n    {file}:{line}: {}", path.join("::"));
        }
        circles.push(text);
    }
    Ok(circles)
}

fn edges(modules: &Modules) -> Edges<'_> {
    let mut edges = Edges::new();
    for (user, mention) in modules.mentions() {
        for used in modules.definers(user, &mention.path) {
            // They do not part if one lies within the other.
            if let Some(level) = user.iter().zip(&used).position(|(ours, theirs)| ours != theirs) {
                edges.entry(user[..=level].to_vec()).or_default().entry(used[..=level].to_vec()).or_insert(mention);
            }
        }
    }
    edges
}

/// It includes both ends.
fn shortest_way<'a>(edges: &'a Edges<'_>, from: &'a ModulePath, to: &ModulePath) -> Option<Vec<&'a ModulePath>> {
    let mut ways = VecDeque::from([vec![from]]);
    let mut reached = BTreeSet::from([from]);
    while let Some(way) = ways.pop_front() {
        let end = way[way.len() - 1];
        if end == to {
            return Some(way);
        }
        for next in edges.get(end).into_iter().flat_map(BTreeMap::keys) {
            if reached.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::fs;

    fn circles(files: &[(&str, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        super::circles(&folder.path().join("lib.rs"), folder.path()).unwrap()
    }

    /// `a` uses `b`, which has this text.
    fn circles_with(b: &str) -> Vec<String> {
        let lib = "mod a; mod b; pub use a::{A, A as Alias}; pub use a::inner::*; pub struct Root;";
        let a = "use crate::b::B; pub struct A; pub mod inner { pub fn deep() {} }";
        circles(&[("lib.rs", lib), ("a.rs", a), ("b.rs", b)])
    }

    #[test]
    fn a_circle_is_shown_with_one_import_for_each_edge() {
        let found = circles(&[
            ("lib.rs", "mod a; mod b; mod c; mod d; pub use b::B;"),
            ("a.rs", "use std::fmt;\nuse crate::{B, d};"),
            ("b/mod.rs", "mod inner; pub use inner::B;"),
            ("b/inner.rs", "pub struct B(super::super::c::C);"),
            ("c.rs", "pub struct C;\n\nfn f() { crate::a::g(); crate::a::h() }"),
            ("d.rs", ""),
        ]);
        let imports = "\n    a.rs:2: crate::B\n    b/inner.rs:1: super::super::c::C\n    c.rs:3: crate::a::g";
        assert_eq!(found, [format!("a -> b -> c -> a{imports}")]);
    }

    #[test]
    fn every_way_to_name_an_item_counts() {
        for b in [
            "use crate::Alias;",
            "use super::a::{self};",
            "use crate::a::*;",
            "use crate::deep;",
            "use crate::*; fn f(_: A) {}",
            "fn f() { use crate::A; }",
            "impl crate::A {}",
            "fn f() { println!(\"{:?}\", (crate::A, 1)); }",
            "#[cfg(not(test))] mod real { use crate::A; }",
        ] {
            assert_eq!(circles_with(b).len(), 1, "{b}");
        }
    }

    #[test]
    fn docs_tests_and_the_items_of_a_parent_do_not_count() {
        for b in [
            "/// See [`A`](crate::A).\npub struct B;",
            "#[cfg(test)] mod tests { use crate::A; }",
            "#[cfg(all(unix, test))] mod tests;",
            "use crate::Root;",
            "use other::a::A;",
            "use crate::*; struct A; fn f(_: A) {}",
            "pub struct B(child::Child); mod child { pub struct Child(super::B); }",
        ] {
            assert_eq!(circles_with(b), [""; 0], "{b}");
        }
    }

    #[test]
    fn siblings_are_compared_at_every_level() {
        let found = circles(&[
            ("lib.rs", "mod a;"),
            ("a.rs", "mod x; #[path = \"elsewhere.rs\"] mod y; use x::X;"),
            ("a/x.rs", "pub struct X(super::y::Y);"),
            ("elsewhere.rs", "pub struct Y(super::X);"),
        ]);
        assert_eq!(found, ["a::x -> a::y -> a::x\n    a/x.rs:1: super::y::Y\n    elsewhere.rs:1: super::X"]);
    }
}
