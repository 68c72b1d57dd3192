"""Which trainings make each table, and what the papers report for them."""

from dataclasses import dataclass, replace
from typing import TypeVar

DATA = {
    "tomato": "PlantVillage's tomato classes",
    "corn": "PlantVillage's corn classes",
    "field": "corn photographed in the field",
    "plantvillage": "all 38 classes of PlantVillage",
    "cds": "CD&S, with its train and validation folders",
    "fgvc8": "the label file of Plant Pathology 2021",
}
STUDENT = "mobilenet_v3_small"
PRETRAINED = "resnet18_pretrained"


@dataclass(frozen=True)
class Training:
    """A run, less its seed. Equal ones are made once."""

    data: str
    model: str
    recipe: str = "default"
    epochs: int | None = None
    """None leaves them to the recipe."""
    settings: tuple[str, ...] = ()
    teacher: "Training | None" = None
    minutes: int | None = None
    """In place of `epochs`: as many as fit in this time."""
    side: float = 1
    """Of the pictures, as a share of --size."""
    one_seed: bool = False
    """For a costly teacher, which then serves every seed of its students."""

    def changed(self, *settings: str) -> "Training":
        return replace(self, settings=self.settings + settings)


@dataclass(frozen=True)
class Row:
    name: str
    training: Training
    paper: float | str = ""
    """Accuracy in per cent, or mean F1 with several labels."""


@dataclass(frozen=True)
class Experiment:
    title: str
    rows: list[Row]
    seeds: int = 1
    usual: bool = True
    """Whether it runs when no experiment is named."""


# The baselines of the DC-FEN paper's table 2, of which its text gives only some figures.
TOMATO_BASELINES: dict[str, float | str] = {
    **dict.fromkeys(["inception_v3", "vgg16", "vgg19", "resnet18"], "69.56 to 75.12"),
    "shufflenet_v2_x1_0": 78.24,
    "mobilevit_s": 79.75,
    **dict.fromkeys(
        ["efficientnet_b0", "vit_b_16", "resnest50d", "efficientformer_l1"], "80.40 to 83.89"
    ),
}
# The DFCANet paper's tables 4, 7 and 9.
CORN_BASELINES = {
    "vgg16": (94.80, 96.63, 95.29),
    "resnet50": (92.66, 93.27, 97.45),
    "efficientnet_b0": (95.71, 97.24, 98.47),
    "convnext_base": (92.96, 94.18, 94.77),
    "densenet121": (93.57, 95.71, 96.81),
    "mobilenet_v2": (94.80, 95.41, 97.57),
    "mobilenet_v3_large": (94.80, 96.33, 97.19),
    "shufflenet_v2_x1_0": (94.49, 94.80, 98.08),
    "dfcanet": (97.85, 98.47, 99.23),
}
ATTENTIONS = {
    "Squeeze-excite": ("dfcanet:attention=se", 96.33),
    "CBAM": ("dfcanet:attention=cbam", 95.10),
    "Coordinate attention": ("dfcanet", 97.85),
}
BLOCKS = {
    "Baseline": ("dfcanet:attention=none,fusion=none,downsampling=pool", 92.66),
    "+ coordinate attention": ("dfcanet:fusion=none,downsampling=pool", 93.88),
    "+ double fusion": ("dfcanet:downsampling=pool", 95.41),
    "+ down-sampling block": ("dfcanet", 97.85),
}

# A tenth of a few hundred pictures is too few to compare anything on.
LARGER_TEST = ("split.validation=0.15", "split.test=0.3")

T = TypeVar("T")


@dataclass(frozen=True)
class Budget:
    as_in_papers: bool

    def __call__(self, small: T, papers: T) -> T:
        return papers if self.as_in_papers else small


def loss_rows(alone: Training, teacher: Training, figures: list[float | str]) -> list[Row]:
    both = replace(alone, teacher=teacher)
    trainings = {
        "alone": alone,
        "category loss only": both.changed(
            "distillation.feature_weight=0", "distillation.relation_weight=0"
        ),
        "feature losses only": both.changed("distillation.category_weight=0"),
        "both": both,
    }
    return [
        Row(f"{alone.model}, {name}", training, figure)
        for (name, training), figure in zip(trainings.items(), figures, strict=True)
    ]


def dcfen_paper(budget: Budget) -> dict[str, Experiment]:
    teacher = Training("tomato", "dcfen", "cgkd", budget(30, 100))
    student = replace(teacher, model=STUDENT)
    distilled = replace(student, teacher=teacher)

    def imported(model: str) -> Training:
        return replace(teacher, model=model, epochs=budget(10, 100))

    def small(model: str) -> Training:
        return replace(imported(model), side=budget(1 / 2, 1))

    several = replace(teacher, data="fgvc8", settings=("multi_label=true",))
    return {
        "distillation": Experiment(
            "Distillation on tomato (DC-FEN, table 7)",
            [
                Row("dcfen, the teacher", teacher, 87.35),
                *loss_rows(student, teacher, [75.88, 83.56, 85.43, 86.25]),
            ],
            seeds=3,
        ),
        "small-students": Experiment(
            "Students from ONNX on tomato",
            [
                row
                for model, figure in (("shufflenet_v2_x1_0", "78.24"), ("resnet10", ""))
                for row in (
                    Row(f"{model}, alone", small(model), figure),
                    Row(f"{model}, distilled", replace(small(model), teacher=teacher)),
                )
            ],
        ),
        "backbones": Experiment(
            "Distillation into other backbones (DC-FEN, table 5)",
            loss_rows(imported("vgg16"), teacher, ["", 80.24, 82.71, 85.36])
            + loss_rows(imported("resnet18"), teacher, ["", 82.21, 83.39, 86.16]),
            usual=False,
        ),
        "tomato-baselines": Experiment(
            "Baselines on tomato (DC-FEN, table 2)",
            [Row(model, imported(model), figure) for model, figure in TOMATO_BASELINES.items()]
            + [Row(f"{STUDENT}, distilled", distilled, 86.25)],
            usual=False,
        ),
        "fgvc8": Experiment(
            "Several labels a picture (DC-FEN, table 4; the paper's figure is mean F1)",
            [
                Row("dcfen, the teacher", several),
                Row("distilled", replace(several, model=STUDENT, teacher=several), 96.48),
            ],
            usual=False,
        ),
    }


def dfcanet_paper(budget: Budget) -> dict[str, Experiment]:
    whole = Training("field", "dfcanet", "dfcanet", budget(20, 100))
    field = budget(replace(whole, epochs=30, side=1 / 2, settings=LARGER_TEST), whole)
    # At a constant rate, a short run's score is mostly the noise of its last steps.
    annealed = replace(whole, data="corn").changed("schedule.kind=cosine")
    corn = budget(replace(annealed, epochs=None, minutes=60), replace(whole, data="corn"))
    same_split = ("split.validation=0.1", "split.test=0.1")
    own_recipe = Training(
        "corn", "dfcanet", epochs=budget(45, None), settings=same_split, side=budget(5 / 7, 1)
    )
    # On a few hundred field pictures, a short run does no better than naming the largest class.
    ablation = budget(replace(annealed, epochs=5, side=2 / 7).changed(*LARGER_TEST), whole)
    colours = ("brightness", "contrast", "saturation")
    uncoloured = ablation.changed(*(f"augmentation.{name}=0" for name in colours))
    plain = uncoloured.changed("augmentation.keep=none")

    def with_weather(training: Training) -> Training:
        longer = replace(training, epochs=budget(training.epochs, 200))
        return longer.changed("augmentation.weather=true")

    def variants(title: str, models: dict[str, tuple[str, float]]) -> Experiment:
        rows = [
            Row(name, replace(ablation, model=model), figure)
            for name, (model, figure) in models.items()
        ]
        return Experiment(title, rows, seeds=3)

    def baselines(title: str, training: Training, column: int) -> Experiment:
        rows = [
            Row(model, replace(training, model=model), figures[column])
            for model, figures in CORN_BASELINES.items()
        ]
        return Experiment(title, rows, usual=False)

    return {
        "corn": Experiment(
            "PlantVillage corn (DFCANet, table 8)",
            [Row("dfcanet", corn, "99.74 or 99.47"), Row("With the default recipe", own_recipe)],
        ),
        "augmentation": Experiment(
            "Augmentation (DFCANet, table 3)",
            [
                Row("None", plain, 95.41),
                Row("Cutout", plain.changed("augmentation.erasing=cutout"), 96.94),
                Row("Random Erasing", plain.changed("augmentation.erasing=random-erasing"), 96.33),
                Row("GridMask", plain.changed("augmentation.erasing=gridmask"), 94.80),
                Row(
                    "KeepAugment, erasing only",
                    uncoloured.changed(
                        "augmentation.keep=erase", "augmentation.keep_probability=0.5"
                    ),
                ),
                Row("KeepAugment", ablation, 97.85),
            ],
            seeds=3,
        ),
        "weather": Experiment(
            "Weather (DFCANet, table 7)",
            [Row("Without", ablation, 97.85), Row("With", with_weather(ablation), 98.47)],
            seeds=3,
        ),
        "attention": variants("Attention (DFCANet, table 5)", ATTENTIONS),
        "blocks": variants("Blocks (DFCANet, table 6)", BLOCKS),
        "field-baselines": baselines("Baselines in the field (DFCANet, table 4)", field, 0),
        "weather-baselines": baselines(
            "Baselines with weather (DFCANet, table 7)", with_weather(field), 1
        ),
        "cds": baselines("CD&S (DFCANet, table 9)", replace(whole, data="cds"), 2),
        "plantvillage": Experiment(
            "All of PlantVillage (DFCANet, table 8)",
            [Row("dfcanet", replace(whole, data="plantvillage"), 99.58)],
            usual=False,
        ),
    }


def default_recipe(budget: Budget) -> dict[str, Experiment]:
    def students(alone: Training, teachers: dict[str, Training]) -> list[Row]:
        rows = [Row(f"{STUDENT}, alone", alone)]
        for name, teacher in teachers.items():
            distilled = replace(alone, teacher=teacher)
            rows += [Row(name, teacher), Row(f"{STUDENT}, from {name}", distilled)]
        return rows

    # The teacher takes most of a student's time, and half as much at 160 pixels as at 224.
    resnet = Training("tomato", PRETRAINED, side=budget(5 / 7, 1), one_seed=True)
    tomato = Training("tomato", STUDENT, epochs=budget(30, None))
    tomato_teachers = {
        "fine-tuned ResNet18": replace(resnet, epochs=budget(8, None)),
        "dcfen": replace(tomato, model="dcfen", one_seed=True),
    }
    field = Training("field", STUDENT, epochs=budget(120, None), settings=LARGER_TEST)
    field_teachers = {"fine-tuned ResNet18": replace(resnet, data="field", settings=LARGER_TEST)}
    return {
        "default": Experiment(
            "The default recipe on tomato", [Row(STUDENT, Training("tomato", STUDENT), 86.25)]
        ),
        "default-distillation": Experiment(
            "Distillation with the default recipe on tomato",
            students(tomato, tomato_teachers),
            seeds=3,
        ),
        "fine-tuning": Experiment(
            "The default recipe on field photographs", students(field, field_teachers), seeds=3
        ),
    }


def experiments(as_in_papers: bool) -> dict[str, Experiment]:
    budget = Budget(as_in_papers)
    return dcfen_paper(budget) | dfcanet_paper(budget) | default_recipe(budget)
