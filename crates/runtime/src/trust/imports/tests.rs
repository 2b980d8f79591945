use super::*;

#[test]
fn finds_what_a_script_loads_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let files = "util.py data.json notes.txt shop/__init__.py shop/prices.py lib/a.js lib/b.sh node_modules/x/y.js";
    for file in files.split(' ') {
        std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        std::fs::write(root.join(file), "").unwrap();
    }
    for (name, text, expected) in [
        ("a.py", "import os, util\nopen('data.json')", "util.py"),
        ("a.py", "from shop.prices import today", "shop/__init__.py shop/prices.py"),
        ("a.py", "from shop import (\n  prices,\n)", "shop/__init__.py shop/prices.py"),
        ("a.py", "import os, \\\n  util", "util.py"),
        ("a.py", "# import util\nprint('notes.txt')", ""),
        ("shop/a.py", "importlib.import_module(name)", "shop/__init__.py shop/prices.py"),
        (
            "a.py",
            "LIB = join(HERE, 'shop')\nsys.path.insert(\n0, LIB)\nimport prices",
            "shop/prices.py",
        ),
        ("a.js", "const a = require('./lib/a');", "lib/a.js node_modules"),
        ("a.mjs", "import {\n a\n} from \"./data.json\";", "data.json node_modules"),
        ("a.sh", ". \"$(dirname \"$0\")/lib/b.sh\"\necho >> notes.txt", "lib/b.sh"),
        ("a.sh", "source notes.txt\npython3 -m util", "notes.txt util.py"),
    ] {
        let (path, mut bases) = (root.join(name), BTreeSet::from([root.to_owned()]));
        let script = Script { text, path: &path };
        bases.extend(script.search_paths(&bases));
        let found = script.imports(&bases);
        let names =
            found.iter().map(|it| it.strip_prefix(root).unwrap().components().collect::<PathBuf>());
        let names = BTreeSet::from_iter(names.map(|it| it.to_str().unwrap().to_owned()));
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{text}");
    }
}
