//! Nothing that is stored changes its shape unless its format has a new number.

use std::collections::BTreeSet;

use serde_json::Value;
use walkdir::WalkDir;

use super::*;

const RULE: &str =
    "A stored format changed, and its number did not. See docs/internals/formats.md.";
/// Anything may be under these names.
const FREE: [&str; 2] = ["details", "metadata"];

/// The digest of every file of SQL in the crates, and of the dictionary of compression, by its path.
pub(super) fn schemas() -> Value {
    let files = WalkDir::new(checkout().join("crates")).sort_by_file_name().into_iter();
    let files = files.map(|entry| entry.unwrap().into_path());
    let digest = |path: PathBuf| {
        let name = path.strip_prefix(checkout()).unwrap().to_str().unwrap().to_owned();
        (name, sha256(fs::read(path).unwrap()))
    };
    files
        .filter(|path| path.extension().is_some_and(|it| it == "sql" || it == "bin"))
        .map(digest)
        .collect()
}

#[test]
fn a_released_migration_is_never_edited_and_a_new_one_has_a_new_number() {
    let today = schemas();
    for fixture in Fixture::all() {
        for (path, digest) in fixture.json(SCHEMAS).as_object().unwrap() {
            assert_eq!(&today[path], digest, "{path}: {RULE}");
        }
    }
    assert_eq!(today, Fixture::current().json(SCHEMAS), "{RULE}");
}

#[test]
fn the_binary_still_writes_the_tables_and_fields_of_its_fixture() {
    let (site, notes) = making::live();
    let today = making::keep(&site, &notes, &site.project.path("fixture"));

    let (now, then) = (shape(&today.restore()), shape(&Fixture::current().restore()));

    let changed = Vec::from_iter(now.symmetric_difference(&then));
    assert!(changed.is_empty(), "{RULE}\n{changed:#?}");
}

/// Every definition in the databases, and the place of every field in the records.
fn shape(site: &Site) -> BTreeSet<String> {
    let mut shape = BTreeSet::new();
    add_fields(&mut shape, TRUST, &site.trust());
    for name in [LEDGER, SANDBOX] {
        let database = site.database(name);
        shape.extend(texts(&database, "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL"));
        for table in tables(&database) {
            let any = texts(&database, &format!("SELECT 'row' FROM {table} LIMIT 1"));
            assert!(!any.is_empty(), "`making::live` leaves `{table}` empty");
            // The log and the policies quote what they are given.
            if table == "audit" || table == "policies" {
                continue;
            }
            for column in columns(&database, &table) {
                let text = plain(&column);
                let records = format!(
                    "SELECT {text} FROM {table} WHERE typeof({text}) = 'text' AND {text} LIKE '{{%'"
                );
                for record in texts(&database, &records) {
                    let record = serde_json::from_str(&record).unwrap();
                    add_fields(&mut shape, &format!("{table}.{column}"), &record);
                }
            }
        }
    }
    shape
}

fn add_fields(shape: &mut BTreeSet<String>, place: &str, value: &Value) {
    shape.insert(place.to_owned());
    for item in value.as_array().into_iter().flatten() {
        add_fields(shape, place, item);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        let field = if FREE.contains(&name.as_str()) { &Value::Null } else { field };
        add_fields(shape, &format!("{place}.{name}"), field);
    }
}
