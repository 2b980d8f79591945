//! The project's files that a script may load, going by its text. Everything here blocks.
//!
//! No language is parsed. A word that could name a file of code is taken to, if there is such a
//! file, since one too many only costs a review.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// A file that ends like this is code.
const SCRIPTS: [&str; 20] = [
    "awk", "bash", "bat", "cjs", "cmd", "jar", "js", "jsx", "lua", "mjs", "mk", "php", "pl", "pm",
    "ps1", "py", "rb", "sh", "ts", "tsx",
];
const JAVASCRIPT: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "tsx", "json"];

/// On a line with one of these, any word may be a module.
const LOADS: [&str; 11] = [
    "-m",
    ".",
    "dofile",
    "import",
    "include",
    "include_once",
    "load",
    "require",
    "require_once",
    "require_relative",
    "source",
];
/// In a script with one of these, any word may be a folder in which modules are looked for.
pub(crate) const SEARCH_PATHS: [&str; 8] = [
    "LOAD_PATH",
    "NODE_PATH",
    "PERL5LIB",
    "PYTHONPATH",
    "RUBYLIB",
    "package.path",
    "sys.path",
    "use lib",
];

/// A script's text, and where it is.
pub(crate) struct Script<'a> {
    pub(crate) text: &'a str,
    pub(crate) path: &'a Path,
}

impl Script<'_> {
    /// The folders under `bases` that it may add to where modules are looked for.
    pub(crate) fn search_paths(&self, bases: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        // The folder may be named on any line, and reach the search path in a variable.
        let adds_one = SEARCH_PATHS.iter().any(|it| self.text.contains(it));
        let named = Vec::from_iter(self.lines().filter(|_| adds_one).flat_map(words));
        // It may also be put together from parts, as with `os.path.join`.
        let joined = named.windows(2).map(|pair| pair.join("/"));
        let all = BTreeSet::from_iter(named.iter().map(|it| (*it).to_owned()).chain(joined));
        let places = all.iter().flat_map(|word| places(word, bases));
        places.filter(|place| place.is_dir()).collect()
    }

    /// The files under `bases` that it may load or run, and the folders of installed packages.
    pub(crate) fn imports(&self, bases: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        let mut continues_import = false;
        for line in self.lines() {
            let loads = continues_import || is_import(line);
            continues_import = loads && line.ends_with('\\');
            for word in words(line) {
                found.extend(places(word, bases).flat_map(named_scripts));
                if loads && !LOADS.contains(&word) {
                    found.extend(self.modules(word, bases));
                }
            }
            if loads {
                let installed = self.installed().iter().flat_map(|name| places(name, bases));
                found.extend(installed.filter(|it| it.exists()));
            }
        }
        // There is no telling what a computed name will be.
        if self.lines().any(computes_a_module) {
            found.extend(self.path.parent().into_iter().flat_map(|it| scripts_in(it, usize::MAX)));
        }
        found
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(str::trim).filter(|it| !it.starts_with('#') && !it.starts_with("//"))
    }

    /// The files that `name` stands for as a module: `lib/util`, `./util.js` or `shop.prices`.
    fn modules(&self, name: &str, bases: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let dotted = name.trim_start_matches('.').replace('.', "/");
        let mut found = Vec::new();
        // Only Python never names a module by its file.
        if self.extension() != "py" {
            found.extend(places(name, bases).filter(|file| file.is_file()));
        }
        let name = if name.contains('/') { name } else { &dotted };
        for module in places(name, bases) {
            let file = |extension| module.with_added_extension(extension);
            found.extend(self.extensions().iter().map(file).filter(|it| it.is_file()));
            found.extend(scripts_in(&module, 1));
        }
        let packages = Path::new(name).ancestors().filter(|it| !it.as_os_str().is_empty());
        let marks =
            packages.flat_map(|it| bases.iter().map(move |base| base.join(it).join("__init__.py")));
        found.extend(marks.filter(|file| file.is_file()));
        found
    }

    fn extension(&self) -> &str {
        self.path.extension().and_then(|it| it.to_str()).unwrap_or_default()
    }

    fn extensions(&self) -> &[&str] {
        match self.extension() {
            "py" => &["py", "pyc", "so"],
            extension if JAVASCRIPT.contains(&extension) => JAVASCRIPT,
            _ => &SCRIPTS,
        }
    }

    fn installed(&self) -> &[&str] {
        match self.extension() {
            "py" => &[".venv", "venv"],
            extension if JAVASCRIPT.contains(&extension) => &["node_modules", "package.json"],
            _ => &[],
        }
    }
}

pub(crate) fn is_script(path: &Path) -> bool {
    // A package's manifest says which of its files a name stands for.
    path.ends_with("package.json")
        || path.extension().is_some_and(|end| SCRIPTS.iter().any(|script| end == *script))
}

fn is_import(line: &str) -> bool {
    let first = words(line).next();
    let is_keyword = |word| word != "." && word != "load" && LOADS.contains(&word);
    matches!(first, Some("from" | "use" | "load" | "."))
        || line.contains("; . ")
        || line.contains("&& . ")
        || words(line).any(is_keyword)
        || ["from '", "from \""].iter().any(|it| line.contains(it))
}

fn computes_a_module(line: &str) -> bool {
    let is_computed = |call| line.split(call).skip(1).any(|it: &str| !it.starts_with(['"', '\'']));
    ["require(", "import("].into_iter().any(is_computed)
        || ["import_module", "__import__", "spec_from_file_location", "runpy"]
            .iter()
            .any(|it| line.contains(it))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && !"._-/*@".contains(c)).filter(|it| !it.is_empty())
}

/// Where `word` may lead. A path may start with a variable, so each of its tails counts too.
fn places<'a>(word: &'a str, bases: &'a BTreeSet<PathBuf>) -> impl Iterator<Item = PathBuf> {
    let tails = word.match_indices('/').map(|(at, _)| &word[at + 1..]);
    let tails =
        [word].into_iter().chain(tails).filter(|it| !it.trim_matches(['.', '/']).is_empty());
    tails.flat_map(move |tail| bases.iter().map(move |base| base.join(tail)))
}

/// The scripts that `path` names, by itself or with a `*`.
fn named_scripts(path: PathBuf) -> Vec<PathBuf> {
    let is_pattern = path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'*'));
    match path.parent() {
        _ if !is_script(&path) => Vec::new(),
        Some(folder) if is_pattern => scripts_in(folder, 1),
        _ => Vec::from_iter(path.is_file().then_some(path)),
    }
}

/// The scripts down to `depth`, and the Python packages just below that.
fn scripts_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_ours = |name: &str| !name.starts_with('.') && !["node_modules", "venv"].contains(&name);
    let entries = WalkDir::new(folder).min_depth(1).max_depth(depth.saturating_add(1)).into_iter();
    let entries = entries.filter_entry(|it| it.file_name().to_str().is_some_and(is_ours)).flatten();
    let near = entries.filter(|it| it.depth() <= depth || it.file_name() == "__init__.py");
    near.map(walkdir::DirEntry::into_path).filter(|it| is_script(it) && it.is_file()).collect()
}

#[cfg(test)]
mod tests;
