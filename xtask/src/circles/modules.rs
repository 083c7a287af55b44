//! The modules of a crate, for all systems and features at once, and where the paths in them lead.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, Item, ItemMod, Lit, Meta, Token, UseTree};

/// Ends the search where imports lead back to themselves, as globs may.
const MAX_HOPS: usize = 8;

/// From the crate's root, which is empty.
pub type ModulePath = Vec<String>;

/// A path as it stands in the code.
pub struct Mention {
    pub path: Vec<String>,
    pub file: PathBuf,
    pub line: usize,
}

#[derive(Default)]
struct Module {
    defined: BTreeSet<String>,
    /// The paths that each name stands for. There may be one for each system.
    imported: BTreeMap<String, Vec<Vec<String>>>,
    globs: Vec<Vec<String>>,
    mentions: Vec<Mention>,
}

#[derive(Default)]
pub struct Modules(BTreeMap<ModulePath, Module>);

impl Modules {
    pub fn read(crate_root: &Path) -> Result<Self> {
        let mut modules = Self::default();
        modules.read_file(&[], crate_root, folder_of(crate_root))?;
        Ok(modules)
    }

    /// `children` is the folder in which the files of its child modules lie.
    fn read_file(&mut self, path: &[String], file: &Path, children: &Path) -> Result<()> {
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let syntax = syn::parse_file(&text).with_context(|| format!("cannot parse {}", file.display()))?;
        self.read_items(path, &syntax.items, file, children)
    }

    fn read_items(&mut self, path: &[String], items: &[Item], file: &Path, children: &Path) -> Result<()> {
        self.0.entry(path.to_vec()).or_default();
        for item in items {
            match item {
                Item::Mod(child) if child.attrs.iter().any(is_for_tests) => {}
                Item::Mod(child) => self.read_child(path, child, file, children)?,
                _ => {
                    let module = self.0.entry(path.to_vec()).or_default();
                    module.defined.extend(name_of(item).map(Ident::to_string));
                    Collector { module, file }.visit_item(item);
                }
            }
        }
        Ok(())
    }

    fn read_child(&mut self, parent: &[String], child: &ItemMod, file: &Path, children: &Path) -> Result<()> {
        let name = child.ident.to_string();
        let folder = children.join(&name);
        let path = [parent, &[name]].concat();
        if let Some((_, items)) = &child.content {
            return self.read_items(&path, items, file, &folder);
        }
        let chosen: Vec<_> = child.attrs.iter().flat_map(|attribute| chosen_files(&attribute.meta)).collect();
        for name in &chosen {
            let chosen_file = folder_of(file).join(name);
            self.read_file(&path, &chosen_file, folder_of(&chosen_file))?;
        }
        if chosen.is_empty() {
            let beside = folder.with_extension("rs");
            self.read_file(&path, &if beside.exists() { beside } else { folder.join("mod.rs") }, &folder)?;
        }
        Ok(())
    }

    /// Every path in the code, with the module that it stands in.
    pub fn mentions(&self) -> impl Iterator<Item = (&ModulePath, &Mention)> {
        self.0.iter().flat_map(|(path, module)| module.mentions.iter().map(move |mention| (path, mention)))
    }

    /// The modules that define what a path names. There are none if it is another crate's, or a local name.
    pub fn definers(&self, user: &[String], path: &[String]) -> Vec<ModulePath> {
        self.follow(user, path, 0)
    }

    fn follow(&self, at: &[String], path: &[String], hops: usize) -> Vec<ModulePath> {
        let Some((name, rest)) = path.split_first() else { return vec![at.to_vec()] };
        let child = [at, std::slice::from_ref(name)].concat();
        let next = match name.as_str() {
            "crate" => &[],
            "super" => &at[..at.len().saturating_sub(1)],
            "self" => at,
            _ if self.0.contains_key(&child) => &child,
            _ => return self.look_up(at, path, hops),
        };
        let found = self.follow(next, rest, hops);
        let is_imported = |name| self.0[next].imported.contains_key(name);
        // A name that is neither found nor imported there was defined by a macro.
        if found.is_empty() && !rest.first().is_some_and(is_imported) { vec![next.to_vec()] } else { found }
    }

    /// For a path whose first name is no child module.
    fn look_up(&self, at: &[String], path: &[String], hops: usize) -> Vec<ModulePath> {
        let module = &self.0[at];
        if module.defined.contains(&path[0]) {
            return vec![at.to_vec()];
        }
        if hops == MAX_HOPS {
            return Vec::new();
        }
        if let Some(sources) = module.imported.get(&path[0]) {
            let follow = |source: &Vec<String>| self.follow(at, &[source, &path[1..]].concat(), hops + 1);
            return sources.iter().flat_map(follow).collect();
        }
        let sources = module.globs.iter().filter(|glob| glob[0] != path[0]);
        let sources = sources.flat_map(|glob| self.follow(at, glob, hops + 1));
        sources.flat_map(|source| self.follow(&source, path, hops + 1)).collect()
    }
}

/// Notes the imports and paths of an item. An import in a function counts as the whole module's.
struct Collector<'a> {
    module: &'a mut Module,
    file: &'a Path,
}

impl Collector<'_> {
    fn mention(&mut self, path: Vec<String>, place: proc_macro2::Span) {
        self.module.mentions.push(Mention { path, file: self.file.to_owned(), line: place.start().line });
    }

    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &Ident| if name == "self" { prefix.to_vec() } else { [prefix, &[name.to_string()]].concat() };
        let (path, alias) = match tree {
            UseTree::Path(step) => return self.import(&[prefix, &[step.ident.to_string()]].concat(), &step.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Glob(glob) => {
                self.module.globs.push(prefix.to_vec());
                return self.mention(prefix.to_vec(), glob.star_token.span);
            }
            UseTree::Name(leaf) => (with(&leaf.ident), &leaf.ident),
            UseTree::Rename(leaf) => (with(&leaf.ident), &leaf.rename),
        };
        let name = if alias == "self" { prefix.last().cloned().unwrap_or_default() } else { alias.to_string() };
        self.module.imported.entry(name).or_default().push(path.clone());
        self.mention(path, alias.span());
    }

    /// The arguments of a macro have no syntax, so only paths from `crate` and `super` are recognised.
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_colon = |token: &TokenTree| matches!(token, TokenTree::Punct(sign) if sign.as_char() == ':');
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            match first {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(start) if start == "crate" || start == "super" => {
                    let mut path = vec![start.to_string()];
                    while let [one, two, TokenTree::Ident(name), after @ ..] = rest
                        && is_colon(one)
                        && is_colon(two)
                    {
                        path.push(name.to_string());
                        rest = after;
                    }
                    self.mention(path, start.span());
                }
                _ => {}
            }
        }
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|segment| segment.ident.to_string());
        self.mention(names.collect(), path.segments[0].ident.span());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().expect("a file lies in a folder")
}

fn name_of(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

/// What stands in `name(..)`, if that is what `meta` is.
fn arguments(meta: &Meta, name: &str) -> Vec<Meta> {
    match meta {
        Meta::List(list) if list.path.is_ident(name) => {
            list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).into_iter().flatten().collect()
        }
        _ => Vec::new(),
    }
}

fn is_for_tests(attribute: &Attribute) -> bool {
    fn needs_test(condition: &Meta) -> bool {
        condition.path().is_ident("test") || arguments(condition, "all").iter().any(needs_test)
    }
    arguments(&attribute.meta, "cfg").iter().any(needs_test)
}

/// The files that `#[path]` names, also within `#[cfg_attr]`.
fn chosen_files(meta: &Meta) -> Vec<String> {
    if let Meta::NameValue(setting) = meta
        && setting.path.is_ident("path")
        && let Expr::Lit(ExprLit { lit: Lit::Str(file), .. }) = &setting.value
    {
        return vec![file.value()];
    }
    arguments(meta, "cfg_attr").iter().flat_map(chosen_files).collect()
}
