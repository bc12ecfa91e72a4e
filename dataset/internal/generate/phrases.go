package generate

import "strings"

var (
	nameStarts = strings.Fields(`Ab Al Ash Bar Bel Black Bram Brock Cal Car Cold Cran Dal Den Dun East El Fair Far Fen
		Gar Glen Gray Hal Har Hazel Hol Ing Kel Ken Kirk Lang Lin Lock Mar Mel Mor Nor Oak Or Pem Pen Quen Rad Red Ros
		Sal Sel Shel Stan Tal Thorn Tre Ul Ver Wal Wex Whit Win Yar`)
	nameEnds = strings.Fields(`low ford wick ton by dale mere field worth stead combe holm ley bury well gate ridge
		brook haven mouth shaw thorpe wood land more side cott burn cliff hurst stow minster bridge croft den ham`)
	statuses = strings.Fields("placed packed shipped delivered returned cancelled delayed refunded")
)

// phrases holds the choices for each placeholder of a template. A choice may contain further placeholders.
var phrases = map[string][]string{
	"sentence": lines(`
		<someone> <did> <something> <where>.
		<when>, <someone> <did> <something> and <did> <something>.
		<someone> <said> that <something> had been <done> <when>.
		although <someone> <did> <something>, <someone> remained <mood> about the <matter>.
		the <matter> of <year> left <few> <goods> <done> <where>.
		nobody in <name> could explain why <something> was <done> so <manner>.
		<where> stood <something>, which <someone> had <manner> <done>.
		<someone> grew <mood> when the price of <goods> <moved> <when>.
		by <year> the trade in <goods> had <moved>, and <someone> <manner> <did> <something>.
		<someone> asked whether <goods> from <name> could be <done> before the <matter>.
		it took <few> days to bring <something> from <name>, since the <site> was <adjective>.
		<something> was <done> <where>, or so <someone> <said>.
		a letter about the <matter> reached <someone> <when>, together with <many> <goods>.
		if <something> had not been <done>, the <site> would have seemed less <adjective>.
		<someone>, <mood> after the <matter>, <did> <something>.
		most of the <goods> were <done> <when>, while the rest stayed <where>.
		according to <someone>, neither the <thing> nor the <thing> survived the <matter>.
		<when> the <site> smelled of <goods>, and <someone> worked <manner> <where>.`),
	"someone":   {"the <role>", "the <mood> <role>", "<name>", "the <role> from <name>", "<name>'s <role>", "one <role>"},
	"something": {"the <thing>", "the <adjective> <thing>", "one <material> <thing>", "the <role>'s <thing>"},
	"where":     {"<beside> the <site>", "<beside> the <adjective> <site>", "<beside> the <site> at <name>"},
	"when":      {"in <year>", "during the <matter>", "<few> weeks later", "early in <month>", "one <daytime> in <month>"},
	"did":       {"<done>", "<done>", "<manner> <done>"},
	"beside":    strings.Fields("near behind beyond beside below above outside opposite inside past"),
	"daytime":   strings.Fields("morning afternoon evening night"),
	"month":     strings.Fields("January February March April May June July August September October November December"),
	"said":      strings.Fields("said wrote claimed recalled insisted reported admitted believed noticed argued feared"),
	"moved":     strings.Fields("doubled collapsed recovered slowed soared steadied dwindled slipped climbed halved"),
	"trade":     strings.Fields("Bakery Motors Textiles Supplies Freight Clinic Studio Farms Books Hardware Joinery Optics"),
	"material":  strings.Fields("copper wooden iron leather marble woollen silver clay glass brass canvas wicker slate tin"),
	"role": strings.Fields(`surveyor miller clerk ferryman teacher baker engineer weaver innkeeper doctor mason printer
		shepherd captain botanist tailor mayor apprentice merchant carpenter nurse librarian farmer potter astronomer
		courier brewer painter pilot gardener auditor chemist smith tenant historian musician cook warden architect
		beekeeper geologist porter widow student inspector cobbler translator landlord midwife jeweller`),
	"thing": strings.Fields(`lantern wagon ledger barrel compass ladder kettle anchor saddle clock loom telescope basket
		bench plough bell map trunk mirror violin stove banner rope engine cradle statue journal hammer curtain canoe
		cabinet pump flute tent desk wheel carpet helmet portrait furnace bucket sledge medal easel harness sundial
		crate awning chisel fountain gauge hinge jug mast pulley quilt rudder shutter trough urn valve whistle`),
	"goods": strings.Fields(`apples candles bricks oysters blankets nails lemons boots tiles herrings ribbons onions
		planks bottles spices buttons pears gloves cheeses needles almonds stamps turnips lamps figs sails plums barrels
		walnuts shingles feathers melons brooms seedlings sacks olives`),
	"site": strings.Fields(`harbour orchard quarry chapel market bridge meadow canal station mill tavern courtyard pier
		library granary vineyard school marsh tower stable forge garden tunnel valley cottage museum warehouse ridge
		crossroads bakery cellar theatre dam pasture workshop barracks estuary terrace hospital boatyard`),
	"matter": strings.Fields(`flood harvest election strike festival drought inquiry auction wedding storm census
		dispute expedition lawsuit frost merger fire voyage shortage regatta blockade repairs treaty eclipse fever
		parade survey scandal thaw reform`),
	"done": strings.Fields(`repaired borrowed painted measured sold moved inspected buried polished counted wrapped
		ordered abandoned sketched weighed delivered replaced guarded cleaned returned copied loaded described claimed
		dismantled insured labelled mended pawned recovered rented sealed stored tested traded uncovered valued washed
		displayed ignored praised hauled donated examined misplaced inherited altered collected photographed`),
	"adjective": strings.Fields(`narrow ancient crooked damp enormous faded gilded heavy modest noisy ornate plain quiet
		rusty shabby sturdy tidy unfinished weathered bright cramped dusty elegant fragile gloomy hollow icy lopsided
		muddy neglected peculiar remote scorched smooth spare tall useful vacant warped yellow green costly battered`),
	"mood": strings.Fields(`anxious cheerful doubtful eager furious grateful hopeful impatient jealous nervous patient
		proud restless silent stubborn suspicious thoughtful uneasy weary wary curious gloomy calm puzzled bitter`),
	"manner": strings.Fields(`carefully hastily quietly reluctantly proudly secretly slowly clumsily openly promptly
		patiently neatly cheaply badly calmly eagerly roughly gladly briskly stubbornly`),

	"service": strings.Fields(`billing gateway search inventory scheduler mailer checkout catalog identity payments
		shipping reports storage metrics pricing uploads`),
	"noun": strings.Fields(`account batch invoice session token shard payment report profile ticket message cursor
		segment bucket vendor refund coupon device region snapshot channel member parcel route schema tenant upload
		widget ledger quota receipt sensor thread voucher webhook asset booking comment digest event folder grant`),
	"action": strings.Fields(`load merge split rank filter encode verify archive publish resolve refresh collect
		compare export index migrate parse prune queue render restore sample score sync trim update audit route`),
	"state": strings.Fields(`active stale pending cached remote local signed expired failed recent shared hidden
		draft locked merged nested orphaned partial raw sorted trusted unique valid weekly`),
	"fault": lines(`
		the <noun> was <state>
		the <service> service timed out
		<noun> <hex> was not found
		the <state> <noun> could not be read
		the <noun> quota was used up
		the <noun> checksum did not match
		the connection to <service> was reset`),
	"event": lines(`
		INFO <service> request <id> GET /v<few>/<noun>/<hex> returned 200 in <few> ms
		INFO <service> request <id> POST /<noun>/<action> returned 201 with <many> bytes
		INFO <service> job <action>_<noun> finished <many> rows on node-<hex>
		INFO <service> user <name> opened <state> <noun> <hex>
		INFO <service> flushed <few> <state> entries from the <noun> cache
		DEBUG <service> pool has <few> idle and <few> busy connections to <service>
		DEBUG <service> request <id> will <action> <noun> <hex> from offset <many>
		DEBUG <service> lease on <noun>-<few> renewed for <many> ms
		WARN <service> request <id> is retried after <many> ms because <fault>
		WARN <service> slow query on table <state>_<noun> took <many> ms
		WARN <service> node-<hex> has <few>% of its disk free`),
	"step": {
		"<out> = [item for item in <in> if item.<state> and item.<noun>_count > <few>]",
		"<out> = sorted(<in>, key=lambda item: item.<noun>_id)[:<many>]",
		"<out> = <service>.<action>(<in>, retries=<few>, tag=\"<hex>\")",
		"<out> = [<action>_<noun>(item, <many>) for item in <in>]",
		"# Skip any <noun> that is <state>.\n    <out> = [item for item in <in> if not item.<state>]",
		"with <service>.<noun>_lock(timeout=<few>):\n        <out> = list(map(<action>_<noun>, <in>))",
		"try:\n        <out> = <service>.<action>_all(<in>)\n    except KeyError:\n        <out> = <in>[<few>:]",
		"log.debug(\"%d left to <action>\", len(<in>))\n    <out> = <in> + <service>.<state>(<many>)",
	},
}

func lines(text string) (all []string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		all = append(all, strings.TrimSpace(line))
	}
	return all
}
