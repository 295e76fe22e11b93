"""The schema that a model's scene graphs must fit, and a computed measure of their likeness."""

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

SCHEMA = (
    '{"nodes": [{"id": "...", "attributes": {"...": "..."}}], '
    '"edges": [{"source": "<a node\'s id>", "relation": "...", "target": "<a node\'s id>"}]}'
)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)


class Node(_Part):
    id: str
    attributes: dict[str, JsonValue] = Field(default_factory=dict)


class Edge(_Part):
    source: str
    relation: str
    target: str


class SceneGraph(_Part):
    nodes: list[Node] = Field(min_length=1)
    edges: list[Edge]

    @model_validator(mode="after")
    def _edges_join_nodes(self) -> "SceneGraph":
        ids = {node.id for node in self.nodes}
        if len(ids) < len(self.nodes):
            raise ValueError("two nodes have the same id")
        if unknown := {end for edge in self.edges for end in (edge.source, edge.target)} - ids:
            raise ValueError(f"an edge names {min(unknown)!r:.40}, which is no node")
        return self

    def facts(self) -> set[tuple[str, ...]]:
        """Its edges and attributes, without regard to case and spacing."""
        facts = [(edge.source, edge.relation, edge.target) for edge in self.edges]
        facts += [(node.id, name, str(value)) for node in self.nodes for name, value in node.attributes.items()]
        return {tuple("".join(word.casefold().replace("_", " ").split()) for word in fact) for fact in facts}

    def __str__(self) -> str:
        return self.model_dump_json()


def likeness(first: SceneGraph, second: SceneGraph) -> float:
    """The share of all their facts that both hold (Jaccard's index), from 0 to 1."""
    ours, theirs = first.facts(), second.facts()
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0
