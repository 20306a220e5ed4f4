"""Each figure's caption, which is drawn into it and repeated on the page."""

from workflow.report.results import Results

CLOUDS_SHOWN = 5


def figure_captions(results: Results) -> dict[str, str]:
    subject = f"BERT on {results.label(results.topic)}"
    settings = results.settings
    budget, last = settings["layer_budget"], settings["models"]["bert"]["layer"]
    length = f"{budget['steps']:,} steps" if budget["steps"] else f"{budget['epochs']} epochs"
    warmup = f" after a warm-up of {budget['warmup_steps']:,}" if budget["warmup_steps"] else ""
    coherence = (
        "The lower row is the mean coherence of the keywords of up to "
        f"{settings['explanations']['concepts']} concepts."
    )
    captions = {
        "layers": (
            f"CausalConcept by layer, for {subject}. Layer {last} is the pooled vector and the "
            f"others are tokens. Every layer gets {length} of {budget['batch_size']} texts"
            f"{warmup}, on {budget['fit_rows'] or 'all'} training rows, and is measured on "
            f"{budget['test_rows'] or 'all'} test rows; layer {last} is fitted anew on that "
            f"budget. {coherence} The paper gives its middle layers' ACE only roughly."
        ),
        "concept_count": (
            f"CausalConcept by number of concepts, for {subject}. {coherence} The paper reports "
            "the largest effect at 5 concepts, and a failure to learn at 50 and 100."
        ),
        "wordclouds": (
            f"Keywords of each method's {CLOUDS_SHOWN} strongest concepts, for {subject}, from "
            "LRP-based relevance."
        ),
        "wordclouds_layers": (
            f"Keywords of CausalConcept's {CLOUDS_SHOWN} strongest concepts at each layer, for "
            f"{subject}: from token scores, and at layer {last} from LRP-based relevance."
        ),
        "patches": (
            "Where Grad-CAM finds each concept in the training images that show it most, strongest "
            "concept first. The labels depend only on the disc, plus, upward triangle, frame and "
            "cross. A black patch is an empty part of the canvas."
        ),
    }
    return {name: results.caption(text) for name, text in captions.items()}
