"""GeneNetWeaver's SBML files, whose kinetic laws hold parameters but no formulas."""

import itertools
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, indent

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse

from ..core.settings import require_type
from ..data.files import FilePath, check_xml, written
from ..simulation.network.genes import MAX_MODULES, Gene, Input, Module
from .model import Model

MAX_BYTES = 2**27  # The whole yeast network takes a tenth of this.
_NAMESPACE = "http://www.sbml.org/sbml/level2"
_VOID = "_void_"


def read_model(path: FilePath) -> Model:
    """Read a kinetic model that GeneNetWeaver or `jg.write_model` saved."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"It is larger than the limit of {MAX_BYTES >> 20} MiB.")
        return _model(parse(file, forbid_dtd=True).getroot(), file.stem)
    except DefusedXmlException:
        problem = "It declares a document type or entities, which SBML never needs."
    except (ParseError, LookupError) as error:  # The latter is an unknown encoding.
        problem = f"It is not well-formed XML ({error})."
    except ValueError as error:
        problem = str(error)
    raise ValueError(
        f"Cannot read {path} as a model. {problem} Give an SBML file as GeneNetWeaver "
        "writes it, or use `jg.random_model` for a graph without kinetics."
    )


def _model(root: Element, name: str) -> Model:
    model = root.find("{*}model")
    if root.tag.rpartition("}")[2] != "sbml" or model is None:
        raise ValueError("It is XML, but not an SBML model.")
    species = model.iterfind("{*}listOfSpecies/{*}species")
    genes = [gene for x in species if (gene := x.get("id", "")) != _VOID]
    reactions = model.findall("{*}listOfReactions/{*}reaction")
    by_id = {reaction.get("id"): reaction for reaction in reactions}
    parts = [_gene(gene, by_id) for gene in genes]
    if len(reactions) > 2 * len(genes):
        raise ValueError("It has reactions beside each gene's synthesis and decay.")
    return Model(parts, name)


class _Parameters:
    """The numbers in one reaction's kinetic law."""

    def __init__(self, name: str, reactions: dict) -> None:
        if name not in reactions:
            raise ValueError(f"It has no reaction {name!r}.")
        self.name, self.reaction = name, reactions[name]
        found = self.reaction.findall("{*}kineticLaw//{*}parameter")
        self.texts = {x.get("id"): x.get("value", "") for x in found}
        if len(self.texts) < len(found):
            raise ValueError(f"{name!r} gives a parameter twice.")

    def __getitem__(self, key: str) -> float:
        try:
            return float(self.texts[key])
        except (KeyError, ValueError):
            raise ValueError(f"{self.name!r} needs a number for {key!r}.") from None


def _gene(name: str, reactions: dict) -> Gene:
    law = _Parameters(f"{name}_synthesis", reactions)
    modifiers = law.reaction.iterfind("{*}listOfModifiers/{*}modifierSpeciesReference")
    inputs = [
        Input(modifier.get("species", ""), law[f"k_{j}"], law[f"n_{j}"])
        for j, modifier in enumerate(modifiers, 1)
    ]
    numbers = range(1, 1 + sum(str(key).startswith("bindsAs") for key in law.texts))
    if len(numbers) > MAX_MODULES:
        raise ValueError(f"{name!r} has more than the limit of {MAX_MODULES} modules.")
    sizes = [
        law[f"num{x}_{q}"] for q in numbers for x in ("Activators", "Deactivators")
    ]
    if sum(sizes) != len(inputs) or any(size < 0 or size % 1 for size in sizes):
        raise ValueError(f"The modules of {name!r} do not add up to its regulators.")
    unused = iter(inputs)
    groups = (tuple(itertools.islice(unused, int(size))) for size in sizes)
    return Gene(
        name,
        transcription=law["max"],
        mrna_decay=_Parameters(f"{name}_degradation", reactions)["delta"],
        translation=law["maxTranslation"],
        protein_decay=law["deltaProtein"],
        modules=tuple(
            Module(next(groups), next(groups), law[f"bindsAsComplex_{q}"] != 0)
            for q in numbers
        ),
        levels=tuple(law[f"a_{state}"] for state in range(2 ** len(numbers))),
    )


def write_model(model: Model, path: FilePath) -> None:
    """Save a model in the layout of GeneNetWeaver's SBML files."""
    require_type("model", model, Model, "a Model, as from `jg.random_model`")
    check_xml([model.name, *model.genes])
    if _VOID in model.genes:
        raise ValueError(f"These files reserve the name {_VOID!r}. Rename that gene.")
    root = Element("sbml", xmlns=_NAMESPACE, level="2", version="1")
    body = SubElement(root, "model", name=model.name)
    _add(body, "Compartments", "compartment", [{"id": "cell", "size": "1.0"}])
    species = [
        {"id": x, "name": x, "compartment": "cell"} for x in (*model.genes, _VOID)
    ]
    _add(body, "Species", "species", species)
    reactions = SubElement(body, "listOfReactions")
    for gene in model.parts:
        regulators = [regulator for regulator, _ in gene.signed_regulators()]
        for step, ends, modifiers, law in (
            ("synthesis", (_VOID, gene.name), regulators, _synthesis(gene)),
            ("degradation", (gene.name, _VOID), [], {"delta": gene.mrna_decay}),
        ):
            name = f"{gene.name}_{step}"
            reaction = SubElement(reactions, "reaction", id=name, name=name)
            reaction.set("reversible", "false")
            for side, end in zip(("Reactants", "Products"), ends, strict=True):
                _add(reaction, side, "speciesReference", [{"species": end}])
            modifying = [{"species": regulator} for regulator in modifiers]
            _add(reaction, "Modifiers", "modifierSpeciesReference", modifying)
            values = [
                {"id": k, "name": k, "value": str(float(x))} for k, x in law.items()
            ]
            _add(SubElement(reaction, "kineticLaw"), "Parameters", "parameter", values)
    indent(root)
    with written(path) as file:
        ElementTree(root).write(file, "UTF-8", xml_declaration=True)


def _add(parent: Element, plural: str, tag: str, items: list[dict[str, str]]) -> None:
    if items:
        SubElement(parent, f"listOf{plural}").extend(Element(tag, x) for x in items)


def _synthesis(gene: Gene) -> dict[str, float]:
    law = {
        "max": gene.transcription,
        "deltaProtein": gene.protein_decay,
        "maxTranslation": gene.translation,
    }
    for q, module in enumerate(gene.modules, 1):
        law[f"bindsAsComplex_{q}"] = module.complex
        law[f"numActivators_{q}"] = len(module.activators)
        law[f"numDeactivators_{q}"] = len(module.deactivators)
    law |= {f"a_{state}": level for state, level in enumerate(gene.levels)}
    for j, bound in enumerate((x for m in gene.modules for x in m.inputs), 1):
        law |= {f"k_{j}": bound.k, f"n_{j}": bound.n}
    return law
