//! AWS's answers, by the paths of their elements.

use anyhow::{Context, Result};

#[derive(Clone, Debug, Default)]
pub struct Xml {
    pub name: String,
    pub value: String,
    pub children: Vec<Xml>,
}

impl Xml {
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let document =
            roxmltree::Document::parse(text.trim()).context("AWS's answer is not XML")?;
        Ok(Self::of(document.root_element()))
    }

    fn of(node: roxmltree::Node) -> Self {
        Self {
            name: node.tag_name().name().into(),
            value: node.text().unwrap_or_default().trim().into(),
            children: node.children().filter(roxmltree::Node::is_element).map(Self::of).collect(),
        }
    }

    /// `path` is such as `placement/availabilityZone`.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |node, name| node.children.iter().find(|it| it.name == name))
    }

    /// Empty if there is no such element.
    pub fn text(&self, path: &str) -> &str {
        self.at(path).map_or("", |node| &node.value)
    }

    pub fn required(&self, path: &str) -> Result<String> {
        let found = Some(self.text(path)).filter(|text| !text.is_empty());
        found.map(String::from).with_context(|| format!("AWS's answer has no {path}"))
    }

    pub fn items(&self, path: &str) -> &[Self] {
        self.at(path).map_or(&[], |list| &list.children)
    }

    /// EC2 writes tags in one way, and all other services in another.
    pub fn tag(&self, key: &str) -> &str {
        let ec2 = self.items("tagSet").iter().map(|tag| (tag.text("key"), tag.text("value")));
        let other = self.items("Tags").iter().map(|tag| (tag.text("Key"), tag.text("Value")));
        ec2.chain(other).find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }
}
