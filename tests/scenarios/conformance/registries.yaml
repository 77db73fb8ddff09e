dockerLibraryRegistry: garboard.local/e2e
e2eRegistry: garboard.local/e2e
gcRegistry: garboard.local/e2e
promoterE2eRegistry: garboard.local/e2e
