//! Embeds every rule file, so that adding a rule takes nothing but the file, and works out their patterns' literals.

#[path = "src/language/required.rs"]
mod required;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let (mut code, mut patterns) = (String::new(), BTreeSet::new());
    for (name, folder) in [("CODE_RULES", "code-rules"), ("TEXT_RULES", "rules")] {
        println!("cargo::rerun-if-changed={folder}");
        let mut files = Vec::new();
        collect(Path::new(folder), &mut files)?;
        files.sort();
        code += &format!("const {name}: &[(&str, &str)] = &[\n");
        for file in files {
            patterns.extend(patterns_in(&fs::read_to_string(&file)?));
            code += &format!(
                "({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))),\n"
            );
        }
        code += "];\n";
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("built_in.rs"), code)?;
    let rows: String = patterns.iter().filter_map(|pattern| row_of_literals(pattern)).collect();
    fs::write(out.join("literals.rs"), format!("&[\n{rows}]"))
}

/// A faulty file or pattern is left to the rules' test, which says what is wrong with it.
fn patterns_in(rule: &str) -> Vec<String> {
    let rule: toml::Table = rule.parse().unwrap_or_default();
    let fields = ["patterns", "requires", "absent", "cite", "cleared_by"];
    let lists = fields.iter().filter_map(|field| rule.get(*field)?.as_array());
    lists.flatten().filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect()
}

fn row_of_literals(pattern: &str) -> Option<String> {
    let literals = required::required_literals(pattern).ok()?;
    let literals: String =
        literals.iter().map(|it| format!("b\"{}\",", it.escape_ascii())).collect();
    Some(format!("({pattern:?}, &[{literals}]),\n"))
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "toml") {
            files.push(path);
        }
    }
    Ok(())
}
