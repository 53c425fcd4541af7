SURROUNDINGS := $(CURDIR)/.cache/surroundings
OLDEST_POSTGRES := postgresql=14
NEWEST_POSTGRES := postgresql=18 postgis
# What a server's version could change: values, catalogs, snapshots and replication.
ON_EACH_VERSION := ^Test(Model|EveryKindOfValue|UnfitValues|TypeOverrides|RandomTables|ColumnChanges|CommitBehind|LaggingStandby|ReadCancelled|CDCWalkThrough|UnwrittenChanges|Truncat|Swapped|ManyPartitions)
SURROUNDED = WAYBILL_BIN='$(CURDIR)/bin' go test -count=1 -timeout 30m -tags surroundings $(TESTFLAGS) ./pusher/e2e

.PHONY: test-surroundings

test-surroundings: build $(SURROUNDINGS)/installed ## Test on PostgreSQL 14 and 18, with TLS, PostGIS and a bad link (needs micromamba)
	PG_BIN='$(SURROUNDINGS)/oldest/bin' $(SURROUNDED) -run '$(ON_EACH_VERSION)'
	PG_BIN='$(SURROUNDINGS)/newest/bin' $(SURROUNDED) -run '$(ON_EACH_VERSION)'
	PG_BIN='$(SURROUNDINGS)/newest/bin' $(SURROUNDED) -run '^TestSurroundings' -parallel 5

$(SURROUNDINGS)/installed: pusher/e2e/surroundings.mk
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D)/oldest --override-channels --channel conda-forge $(OLDEST_POSTGRES)
	micromamba create --quiet --yes --prefix $(@D)/newest --override-channels --channel conda-forge $(NEWEST_POSTGRES)
	touch $@
