"""``hme-cvx plot``: draw a model's response curves, map or hierarchy."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from hme_cvx.cli import model_options as shared
from hme_cvx.errors import InputError
from hme_cvx.messages import quoted
from hme_cvx.modeling.data.rasters import Rasters
from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.modeling.fitted.model import load
from hme_cvx.modeling.fitted.prediction import Tally, read_sites
from hme_cvx.output import check_outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pictures = parser.add_subparsers(dest="picture", metavar="PICTURE", required=True)
    response = pictures.add_parser("response", help="a species' curves beside its groups'")
    map_ = pictures.add_parser("map", help="a species' predictions at sites, or over rasters")
    hierarchy = pictures.add_parser("hierarchy", help="the tree, with the size of each effect")
    for one in (response, map_, hierarchy):
        one.add_argument("model", metavar="MODEL")
        one.add_argument("--out", required=True, metavar="FILE", help=".png, .pdf, .svg or .jpg")
    for one in (response, map_):
        one.add_argument("--species", metavar="NAME", help="needed if the model has several")
    shared.add_list(response, "--variables", "the covariates to draw; all by default")
    map_.add_argument("sites", nargs="?", metavar="SITES")
    map_.add_argument("--rasters", nargs="+", metavar="FILE", help="grids, in place of SITES")
    map_.add_argument("--records", metavar="FILE", help="a table of records to mark on the map")
    map_.add_argument("--crs", help="the records' coordinate system, if it is not the rasters'")
    for axis in "xy":
        map_.add_argument(f"--{axis}", metavar="COLUMN", help="if it has an unusual name")
    shared.add_prediction_arguments(map_, with_output=True)
    shared.add_format_arguments(map_)


def run(args: argparse.Namespace) -> int:
    from hme_cvx import plot  # matplotlib is slow to import, and help needs none

    check_outputs([args.out], [args.model, *map(vars(args).get, ("sites", "records"))])
    plot.canvas.check_picture_path(args.out)
    if args.picture == "map":
        figure = _map(args)
    elif args.picture == "hierarchy":
        figure = plot.hierarchy_effects(load(args.model))
    else:
        model = load(args.model)
        figure = plot.response_curves(model, _species(args, model.species), args.variables)
    plot.save(figure, args.out)
    shared.say(f"wrote {args.out}")
    return 0


def _species(args: argparse.Namespace, known: tuple[str, ...]) -> str:
    if args.species is None and len(known) == 1:
        return known[0]
    if args.species not in known:
        raise InputError(f"--species must be one of the model's: {quoted(known[:40])}")
    return str(args.species)


def _map(args: argparse.Namespace) -> Figure:
    from hme_cvx.plot.maps import Request, mark_records, raster_map, site_map

    if (args.sites is None) == (args.rasters is None):
        raise InputError("give either SITES or --rasters")
    predictor = shared.read_predictor(args.model, args.without, args.encoding)
    species, form = _species(args, predictor.species), shared.csv_format(args, predictor)
    request = Request(predictor, species, *shared.prediction_choices(args, predictor), Tally())
    if args.rasters:
        figure = raster_map(request, args.rasters, form.nodata)
    else:
        figure = site_map(request, read_sites(args.sites, predictor, form), args.x, args.y)
    if args.records:
        records = read_csv(args.records, ["species"], form)
        rasters = Rasters(args.rasters, args.crs) if args.rasters else None
        mark_records(figure, records, species, args.x, args.y, rasters)
    shared.report(request.tally.notes())
    return figure
